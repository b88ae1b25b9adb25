#include "base/text.hpp"
#include "task/owner/profile.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <tuple>

namespace ferry::detail {
namespace {

// Without a profile.
constexpr link_speed usual_network{10e-6, 5e9};
constexpr link_speed usual_bus{10e-6, 12e9};
constexpr double usual_device_speed = 8;

/// One of the same model, since the next job may get other nodes. A CPU's speed is scaled to its share of the cores.
std::optional<measured_target> find_measured(const machine_profile& profile, device kind, const target_info& about) {
  std::optional<measured_target> best;
  for (const measured_target& each : profile) {
    if (each.kind != name_of(kind) || each.name != about.name) continue;
    if (!best || (best->is_remote && !each.is_remote)) best = each;  // The link of a remote one includes the network.
  }
  if (best && kind == device::cpu) best->speed *= about.cores / best->cores;
  return best;
}

link_speed link_between_nodes(const machine_profile& profile) {
  for (const measured_target& each : profile) {
    if (each.is_remote && each.kind == name_of(device::cpu)) return each.link;
  }
  return usual_network;
}

/// Returns the space of its node, which is added if it is new.
int add_process(machine& whole, int process, const process_table& peers, link_speed network) {
  const auto is_its_node = [&](const memory_space& each) {
    return !each.is_device() && peers.node_of(each.processes.front()) == peers.node_of(process);
  };
  const auto node = static_cast<int>(std::ranges::find_if(whole.spaces, is_its_node) - whole.spaces.begin());
  if (index(node) == whole.spaces.size()) {
    whole.spaces.push_back({device::cpu, node, process, {}, network, peers.info(process).memory});
  }
  std::vector<int>& members = whole.spaces[index(node)].processes;
  if (std::ranges::find(members, process) == members.end()) members.push_back(process);
  whole.mixes_isas |= !peers.same_isa(process, peers.own_rank());
  return node;
}

}  // namespace

machine describe_machine(const process_table& peers, std::vector<target> targets, const graph_options& settings,
                         const machine_profile& profile) {
  if (targets.empty()) {
    throw make_error("a graph needs at least one target. ferry::why_missing(kind) says why there is none of a kind");
  }
  const auto key_of = [&peers](target each) {
    return std::tuple(each.kind(), peers.node_of(peers.rank_of(each)), each.id());
  };
  std::ranges::sort(targets, {}, key_of);
  targets.erase(std::unique(targets.begin(), targets.end()), targets.end());

  const link_speed network = link_between_nodes(profile);
  machine whole;
  whole.owner = peers.own_rank();
  whole.home = add_process(whole, whole.owner, peers, network);
  std::map<std::tuple<device, std::string, std::string, int>, int> models;
  for (const target each : targets) {
    const target_info about = each.info();
    const std::optional<measured_target> measured = find_measured(profile, each.kind(), about);
    int space = add_process(whole, about.process, peers, network);
    double usual_speed = std::max(about.cores, 1);
    if (each.kind() != device::cpu) {
      const std::size_t wanted = settings.device_memory != 0 ? settings.device_memory : about.memory / 5 * 4;
      const link_speed bus = measured ? measured->link : usual_bus;
      whole.spaces.push_back({each.kind(), space, each.id(), {about.process}, bus, std::min(wanted, about.memory)});
      space = static_cast<int>(whole.spaces.size() - 1);
      usual_speed = usual_device_speed;
    }
    const int model =
        models.try_emplace({each.kind(), about.name, about.isa, about.cores}, models.size()).first->second;
    whole.workers.push_back({space, about.process, each.id(), model, measured ? measured->speed : usual_speed});
  }
  return whole;
}

}  // namespace ferry::detail
