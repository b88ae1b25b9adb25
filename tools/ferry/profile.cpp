#include "profile.hpp"

#include <nlohmann/json.hpp>

namespace command {
namespace {

using json = nlohmann::ordered_json;

json describe(ferry::target where, const processor_rates& rates) {
  const ferry::target_info about = where.info();
  return {{"id", where.id()},
          {"kind", name_of(where.kind())},
          {"host_name", about.host_name},
          {"process", about.process},
          {"name", about.name},
          {"isa", about.isa},
          {"cores", about.cores},
          {"memory_bytes", about.memory},
          {"memory_bytes_per_second", rates.memory_bytes_per_second},
          {"fp32_per_second", rates.fp32_per_second},
          {"fp64_per_second", rates.fp64_per_second}};
}

json describe(const machine_profile& machine, const target_profile& target) {
  json entry = describe(target.where, target.rates);
  entry["call_seconds"] = target.call_seconds;
  entry["kernel_seconds"] = target.kernel_seconds;
  entry["smallest_job_operations"] = smallest_job_in_operations(machine, target);
  for (const transfer_time& each : target.transfers) {
    entry["transfers"].push_back(
        {{"bytes", each.bytes}, {"seconds_to", each.seconds_to}, {"seconds_from", each.seconds_from}});
  }
  return entry;
}

}  // namespace

std::string to_json(const machine_profile& machine) {
  json host_core = describe(ferry::host(), machine.host_core);
  host_core["cores"] = 1;
  json targets = json::array();
  for (const target_profile& each : machine.targets) targets.push_back(describe(machine, each));
  const json whole{{"format", "ferry-profile"},
                   {"version", profile_version},
                   {"ferry", FERRY_VERSION},
                   {"host_core", host_core},
                   {"targets", targets}};
  return whole.dump(2, ' ', false, json::error_handler_t::replace) + '\n';
}

}  // namespace command
