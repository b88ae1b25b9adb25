#include "gpu/assignment.hpp"

#include <algorithm>
#include <map>
#include <tuple>

namespace ferry::detail {
namespace {

struct candidate {
  const visible_devices* process;
  std::size_t ordinal;
};

/// For each device, the processes that see it. Those that few see come first, so that the others leave room for them.
std::vector<std::vector<candidate>> group_by_device(std::span<const visible_devices> processes) {
  std::map<std::pair<std::string, std::string>, std::size_t> places;
  std::vector<std::vector<candidate>> devices;
  for (const visible_devices& process : processes) {
    for (std::size_t ordinal = 0; ordinal < process.devices.size(); ++ordinal) {
      const auto [place, is_new] =
          places.try_emplace({process.node, process.devices[ordinal].identity}, devices.size());
      if (is_new) devices.emplace_back();
      devices[place->second].push_back({&process, ordinal});
    }
  }
  std::stable_sort(devices.begin(), devices.end(), [](auto& one, auto& other) { return one.size() < other.size(); });
  return devices;
}

}  // namespace

std::vector<assigned_device> assign_devices(std::span<const visible_devices> processes, device_mapping_mode mode) {
  std::map<int, int> loads;
  const auto is_less_loaded = [&loads](const candidate& one, const candidate& other) {
    return std::tuple(loads[one.process->rank], !one.process->is_target) <
           std::tuple(loads[other.process->rank], !other.process->is_target);
  };
  std::vector<assigned_device> assigned;
  for (const std::vector<candidate>& candidates : group_by_device(processes)) {
    const auto [process, ordinal] = mode == device_mapping_mode::node
                                        ? candidates.front()
                                        : *std::min_element(candidates.begin(), candidates.end(), is_less_loaded);
    ++loads[process->rank];
    assigned.push_back({process->rank, static_cast<std::int32_t>(ordinal), process->devices[ordinal]});
  }
  std::sort(assigned.begin(), assigned.end(), [](const assigned_device& one, const assigned_device& other) {
    return std::tie(one.rank, one.ordinal) < std::tie(other.rank, other.ordinal);
  });
  return assigned;
}

}  // namespace ferry::detail
