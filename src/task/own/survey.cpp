#include "task/own/survey.hpp"

#include "base/text.hpp"

#include <algorithm>
#include <map>
#include <tuple>

namespace ferry::detail {
namespace {

// Without a profile.
constexpr link_speed usual_network{10e-6, 5e9};
constexpr link_speed usual_bus{10e-6, 12e9};
constexpr double usual_device_speed = 8;

class surveyor {
 public:
  surveyor(const process_table& peers, const graph_options& settings, const machine_profile& profile)
      : peers_(peers), settings_(settings), profile_(profile) {
    result.described.owner = peers.own_rank();
    result.described.home = node_with(peers.own_rank());
  }

  void add(target worker) {
    const target_info about = worker.info();
    const std::optional<machine_profile::entry> measured = profile_.find(worker.kind(), about);
    const bool is_device = worker.kind() != device::cpu;
    int space = node_with(about.process);
    if (is_device) {
      const std::size_t capacity = settings_.device_memory != 0 ? settings_.device_memory : about.memory / 5 * 4;
      space = add_space({worker.kind(),
                         space,
                         worker.id(),
                         {about.process},
                         measured ? measured->link : usual_bus,
                         std::min(capacity, about.memory)});
    }
    const int model =
        models_.try_emplace({worker.kind(), about.name, about.isa, about.cores}, models_.size()).first->second;
    const double usual_speed = is_device ? usual_device_speed : std::max(about.cores, 1);
    result.described.workers.push_back(
        {space, about.process, worker.id(), model, measured ? measured->speed : usual_speed});
  }

  surveyed_machine result;

 private:
  int add_space(memory_space added) {
    result.described.spaces.push_back(std::move(added));
    result.memory.push_back(0);
    return static_cast<int>(result.described.spaces.size() - 1);
  }

  int node_with(int process) {
    const auto [found, is_new] = nodes_.try_emplace(peers_.node_of(process), result.described.spaces.size());
    if (is_new) {
      add_space({device::cpu, found->second, process, {}, profile_.network().value_or(usual_network)});
      result.memory.back() = peers_.info(process).memory;
    }
    std::vector<int>& members = result.described.spaces[index(found->second)].processes;
    if (std::find(members.begin(), members.end(), process) == members.end()) members.push_back(process);
    result.mixes_isas |= !peers_.same_isa(process, peers_.own_rank());
    return found->second;
  }

  const process_table& peers_;
  const graph_options& settings_;
  const machine_profile& profile_;
  std::map<int, int> nodes_;
  std::map<std::tuple<device, std::string, std::string, int>, int> models_;
};

}  // namespace

surveyed_machine survey(const process_table& peers, std::vector<target> targets, const graph_options& settings,
                        const machine_profile& profile) {
  if (targets.empty()) {
    throw make_error("a graph needs at least one target. ferry::why_missing(kind) says why there is none of a kind");
  }
  const auto key_of = [&peers](target each) {
    return std::tuple(each.kind(), peers.node_of(peers.rank_of(each)), each.id());
  };
  std::sort(targets.begin(), targets.end(), [&](target one, target other) { return key_of(one) < key_of(other); });
  targets.erase(std::unique(targets.begin(), targets.end()), targets.end());

  surveyor whole(peers, settings, profile);
  for (const target each : targets) whole.add(each);
  return std::move(whole.result);
}

}  // namespace ferry::detail
