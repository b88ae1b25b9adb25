#include "device/back_ends.hpp"

#include "base/bits.hpp"
#include "base/text.hpp"
#include "device/unit.hpp"

namespace ferry {
namespace detail {

const back_end& back_end_of(device kind) noexcept {
  static constexpr back_end cpu{.kind = device::cpu, .name = "cpu", .title = "CPU", .runs_loops = true};
  for (const back_end& each : back_ends()) {
    if (each.kind == kind) return each;
  }
  return cpu;
}

device_survey survey_devices(device kind, const options& of_host) {
  if (!is_built_in(kind)) {
    return {{}, concat("ferry was built without ", title_of(kind), ". Install its headers, and build ferry again")};
  }
  try {
    device_survey found = back_end_of(kind).survey(of_host);
    if (const int most = most_devices_of(kind); found.devices.size() > index(most)) {
      found.devices.resize(index(most));
      found.obstacle = concat("a process drives at most ", most, " devices of a kind");
    }
    return found;
  } catch (const std::exception& failure) {
    constexpr std::string_view prefix = "ferry: ";
    const std::string what = failure.what();
    return {{}, what.starts_with(prefix) ? what.substr(prefix.size()) : what};
  }
}

}  // namespace detail

const char* name_of(device kind) noexcept { return detail::back_end_of(kind).name; }

bool is_built_in(device kind) noexcept { return kind == device::cpu || detail::back_end_of(kind).open != nullptr; }

}  // namespace ferry
