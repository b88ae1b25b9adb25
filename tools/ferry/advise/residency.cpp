#include "residency.hpp"

#include <algorithm>

namespace advisor {
namespace {

/// What one side does with an object.
struct side {
  double visits = 0;
  double bytes = 0;

  void add_if(bool counts, const object_traffic& traffic) {
    if (!counts) return;
    visits += traffic.visits;
    bytes += traffic.bytes;
  }
};

/// A copy is needed only between a write on one side and a read on the other, so the rarer of the two decides.
side copies_between(const side& writes, const side& reads) {
  return {std::min(writes.visits, reads.visits), std::min(writes.bytes, reads.bytes)};
}

/// A helper that also runs within a movable loop has the traffic of all its callers. For the host it uses only what the
/// host's loops around it use, and one copy serves all its calls until other code may use the data.
double most_visits_of_helper(loop_id helper, const object_id& key, const program& whole,
                             const std::set<loop_id>& on_host, const std::vector<double>& own_parts) {
  const auto is_no_helper = [&own_parts](loop_id inner) { return own_parts[inner] == 1; };
  double visits = whole.nests.front().inner.contains(helper) ? 1 : 0;
  for (const loop_id id : on_host) {
    const program_loop& caller = whole.loops[id];
    if (!caller.inner.contains(helper) || !caller.data.contains(key)) continue;
    const data_use_record& seen = caller.data.at(key).seen;
    const bool alternates = seen.own_reads + seen.own_writes > 0 || std::ranges::any_of(caller.inner, is_no_helper);
    visits += static_cast<double>(alternates ? caller.counted.iterations : caller.counted.entries);
  }
  return visits;
}

}  // namespace

residency::residency(const program& whole, const std::vector<judgement>& judged, const std::set<loop_id>& movable,
                     const std::set<loop_id>& on_host, const std::vector<double>& own_parts, const device& there)
    : there_(there), on_device_(movable) {
  for (const loop_id id : movable) add_movable(id, whole.loops[id], judged[id], own_parts[id]);
  for (const loop_id id : on_host) add_host_loop(id, whole.loops[id], own_parts[id]);
  for (auto& [key, data] : objects_) {
    for (auto& [id, traffic] : data.users) {
      if (own_parts[id] == 1) continue;
      traffic.visits = std::min(traffic.visits, most_visits_of_helper(id, key, whole, on_host, own_parts));
      traffic.bytes = std::min(traffic.bytes, traffic.visits * data.size);
    }
  }
}

void residency::add_movable(loop_id id, const program_loop& loop, const judgement& judged, double part) {
  std::vector<object_id>& used = objects_of_[id];
  for (const auto& [key, use] : loop.data) {
    const object_traffic traffic = traffic_of(loop, use);
    const double size =
        use.is_pool() ? ratio(traffic.bytes, traffic.visits) : static_cast<double>(use.seen.object_size);
    // Small values travel with the launch.
    if (judged.private_objects.contains(key) || size < smallest_object || traffic.visits == 0) continue;
    object& data = objects_[key];
    data.size = std::max(data.size, size);
    data.is_array = !use.is_pool();
    data.users.push_back({id, {part * traffic.visits, part * traffic.bytes, traffic.reads, traffic.writes}});
    used.push_back(key);
  }
}

/// Only what it does outside its inner loops, which are on the device or are added themselves.
void residency::add_host_loop(loop_id id, const program_loop& loop, double part) {
  const double scale = part * ratio(loop.counted.iterations, loop.traced.traced_iterations);
  const auto is_on_device = [this](loop_id inner) { return on_device_.contains(inner); };
  const bool alternates = std::ranges::any_of(loop.inner, is_on_device);
  const double visits = part * static_cast<double>(alternates ? loop.counted.iterations : loop.counted.entries);
  for (const auto& [key, use] : loop.data) {
    const auto data = objects_.find(key);
    if (data == objects_.end()) continue;
    for (const bool writes : {false, true}) {
      const double bytes = scale * static_cast<double>(writes ? use.seen.own_writes : use.seen.own_reads);
      const object_traffic traffic{std::min(visits, bytes), std::min(bytes, visits * data->second.size), !writes,
                                   writes};
      if (bytes > 0) data->second.users.push_back({id, traffic});
    }
  }
}

double residency::seconds_for(const object& data) const {
  side device_reads;
  side device_writes;
  side host_reads;
  side host_writes;
  bool is_made_there = false;
  for (const auto& [loop, traffic] : data.users) {
    const bool is_there = on_device_.contains(loop);
    (is_there ? device_reads : host_reads).add_if(traffic.reads, traffic);
    (is_there ? device_writes : host_writes).add_if(traffic.writes, traffic);
    is_made_there = is_made_there || (is_there && !traffic.reads);
  }
  side to = copies_between(host_writes, device_reads);
  side from = copies_between(device_writes, host_reads);
  // Input must get there once, and results back, even if no loop of the host shows it.
  const auto at_least_once = [&data](side& copies, const side& need) {
    copies = {std::max(copies.visits, std::min(need.visits, 1.0)),
              std::max(copies.bytes, std::min(need.bytes, data.size))};
  };
  if (!is_made_there) at_least_once(to, device_reads);
  if (!is_made_there || device_reads.visits == 0) at_least_once(from, device_writes);
  const double latency = data.is_array ? (to.visits + from.visits) * there_.copy_seconds : 0;
  return latency + (to.bytes + from.bytes) / there_.copy_bytes_per_second;
}

double residency::added_by(loop_id loop) {
  const auto seconds_for_its_data = [&] {
    double seconds = 0;
    for (const object_id& key : objects_of_.at(loop)) seconds += seconds_for(objects_.at(key));
    return seconds;
  };
  const double with_it = seconds_for_its_data();
  on_device_.erase(loop);
  const double without_it = seconds_for_its_data();
  on_device_.insert(loop);
  return with_it - without_it;
}

double residency::part_of(loop_id loop) const {
  double seconds = 0;
  for (const object_id& key : objects_of_.at(loop)) {
    const object& data = objects_.at(key);
    const auto users =
        std::ranges::count_if(data.users, [this](const user& each) { return on_device_.contains(each.loop); });
    seconds += ratio(seconds_for(data), users);
  }
  return seconds;
}

std::vector<std::vector<loop_id>> residency::groups() const {
  std::vector<std::vector<loop_id>> groups;
  std::set<loop_id> ungrouped = on_device_;
  while (!ungrouped.empty()) {
    std::vector<loop_id> group{ungrouped.extract(ungrouped.begin()).value()};
    for (std::size_t i = 0; i < group.size(); ++i) {
      for (const object_id& key : objects_of_.at(group[i])) {
        for (const user& other : objects_.at(key).users) {
          if (objects_.at(key).is_array && ungrouped.erase(other.loop) > 0) group.push_back(other.loop);
        }
      }
    }
    groups.push_back(std::move(group));
  }
  return groups;
}

double residency::bytes_kept_by(const std::vector<loop_id>& group) const {
  std::set<object_id> kept;
  for (const loop_id loop : group) kept.insert(objects_of_.at(loop).begin(), objects_of_.at(loop).end());
  std::map<std::size_t, double> by_process;
  double most = 0;
  for (const object_id& key : kept) most = std::max(most, by_process[key.first] += objects_.at(key).size);
  return most;
}

}  // namespace advisor
