#include "gpu/assignment.hpp"

#include "base/bits.hpp"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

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

bool sees(const visible_devices& process, const assigned_device& wanted) {
  return std::ranges::find(process.devices, wanted.description.identity, &device_description::identity) !=
         process.devices.end();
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

std::vector<std::int32_t> choose_local_devices(std::span<const visible_devices> processes,
                                               std::span<const assigned_device> assigned) {
  std::vector<std::int32_t> chosen(processes.size(), no_device);
  std::vector<int> users(assigned.size());
  const auto give = [&](int rank, std::size_t place) {
    chosen[index(rank)] = static_cast<std::int32_t>(place);
    ++users[place];
  };

  std::map<std::string, std::vector<std::size_t>> places_by_node;
  for (std::size_t place = 0; place < assigned.size(); ++place) {
    const int driver = assigned[place].rank;
    places_by_node[processes[index(driver)].node].push_back(place);
    if (chosen[index(driver)] == no_device) give(driver, place);
  }

  for (const bool is_target : {true, false}) {  // A host that has targets comes last, as in driving.
    for (const visible_devices& process : processes) {
      const std::vector<std::size_t>& places = places_by_node[process.node];
      if (process.is_target != is_target || chosen[index(process.rank)] != no_device || places.empty()) continue;
      const auto cost_of = [&](std::size_t place) { return std::pair(!sees(process, assigned[place]), users[place]); };
      give(process.rank, *std::ranges::min_element(places, {}, cost_of));
    }
  }
  return chosen;
}

}  // namespace ferry::detail
