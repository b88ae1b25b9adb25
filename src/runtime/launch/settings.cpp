#include "runtime/launch/settings.hpp"

#include "base/text.hpp"
#include "device/unit.hpp"
#include "runtime/trace/timeline.hpp"
#include "transport/shm_transport.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <string_view>

namespace ferry::detail {
namespace {

constexpr int max_local_targets = shm_transport::max_members - 1;
constexpr std::size_t min_stack_size = std::size_t{64} << 10U;
constexpr std::size_t max_stack_size = std::size_t{1} << 46U;

struct variable {
  const char* name;
  const char* expected;
  bool (*apply)(std::string_view value, options& settings);  ///< Returns whether the value is good.
};

template <class Number>
bool parse(std::string_view text, Number& number) {
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), number);
  return failure == std::errc() && end == text.data() + text.size();
}

bool is_target_count(int count) { return count >= 0 && count <= max_local_targets; }
bool is_device_count(int count) { return count >= 0 && count <= max_devices; }
bool is_wait_time(double seconds) { return seconds >= 0 && seconds <= 1e9; }

bool set_targets(std::string_view value, options& settings) {
  return parse(value, settings.targets.emplace()) && is_target_count(settings.targets.value_or(0));
}

bool set_emulated_gpus(std::string_view value, options& settings) {
  return parse(value, settings.emulated_gpus) && is_device_count(settings.emulated_gpus);
}

bool set_report_waits(std::string_view value, options& settings) {
  return parse(value, settings.report_waits) && is_wait_time(settings.report_waits);
}

template <std::string options::* Field>
bool set_text(std::string_view value, options& settings) {
  settings.*Field = value;
  return true;
}

bool set_transport(std::string_view value, options& settings) {
  settings.transport = value == "mpi" ? transport_mode::mpi : transport_mode::automatic;
  return value == "auto" || value == "mpi";
}

bool set_check(std::string_view value, options& settings) {
  settings.check = value == "all" ? check_mode::all : check_mode::automatic;
  return value == "auto" || value == "all";
}

bool set_bind(std::string_view value, options& settings) {
  settings.bind = bind_mode::automatic;
  if (value == "cores") settings.bind = bind_mode::cores;
  if (value == "none") settings.bind = bind_mode::none;
  return value == "auto" || settings.bind != bind_mode::automatic;
}

bool set_device_mapping(std::string_view value, options& settings) {
  settings.device_mapping = device_mapping_mode::automatic;
  if (value == "node") settings.device_mapping = device_mapping_mode::node;
  if (value == "rank") settings.device_mapping = device_mapping_mode::rank;
  return value == "auto" || settings.device_mapping != device_mapping_mode::automatic;
}

static_assert(max_local_targets == 4095 && max_devices == 64);

constexpr std::array variables{
    variable{"FERRY_TARGETS", "a number from 0 to 4095", set_targets},
    variable{"FERRY_TARGET_COMMAND", "a command", set_text<&options::target_command>},
    variable{"FERRY_TRANSPORT", "auto or mpi", set_transport},
    variable{"FERRY_BIND", "auto, cores or none", set_bind},
    variable{"FERRY_DEVICE_MAPPING", "auto, node or rank", set_device_mapping},
    variable{"FERRY_EMULATED_GPUS", "a number from 0 to 64", set_emulated_gpus},
    variable{"FERRY_CHECK", "auto or all", set_check},
    variable{"FERRY_REPORT_WAITS", "a number of seconds, or 0 for never", set_report_waits},
    variable{"FERRY_TRACE", "a file", set_text<&options::trace>},
    variable{"FERRY_PROFILE", "a file", set_text<&options::profile>},
};

void check_fields(const options& settings) {
  if (settings.targets && !is_target_count(*settings.targets)) {
    throw make_error("options::targets is ", *settings.targets, ". Use a number from 0 to ", max_local_targets);
  }
  if (!is_device_count(settings.emulated_gpus)) {
    throw make_error("options::emulated_gpus is ", settings.emulated_gpus, ". Use a number from 0 to ", max_devices);
  }
  if (!is_wait_time(settings.report_waits)) {
    throw make_error("options::report_waits is ", settings.report_waits, ". Use a number of seconds, or 0 for never");
  }
  if ((settings.stack_size != 0 && settings.stack_size < min_stack_size) || settings.stack_size > max_stack_size) {
    throw make_error("options::stack_size is ", describe_bytes(settings.stack_size), ". Use from ",
                     describe_bytes(min_stack_size), " to ", describe_bytes(max_stack_size));
  }
}

}  // namespace

options with_environment(options requested) {
  for (const variable& each : variables) {
    const char* value = std::getenv(each.name);
    if (value == nullptr || *value == '\0' || each.apply(value, requested)) continue;
    throw make_error(each.name, " is \"", value, "\". Use ", each.expected);
  }
  check_fields(requested);
  return requested;
}

void check_host_settings(const options& settings) {
  if (!settings.trace.empty()) check_trace_path(settings.trace);

  std::string known;
  for (const variable& each : variables) known += concat(known.empty() ? "" : ", ", each.name);
  for (char** entry = environ; *entry != nullptr; ++entry) {
    std::string_view name = *entry;
    name = name.substr(0, name.find('='));
    const bool is_known =
        std::any_of(variables.begin(), variables.end(), [name](const variable& each) { return name == each.name; });
    if (name.starts_with("FERRY_") && !is_known)
      report(concat("ignoring the unknown variable ", name, ". Known are ", known));
  }
}

}  // namespace ferry::detail
