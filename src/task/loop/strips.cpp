#include "task/loop/strips.hpp"

#include "task/loop/layers.hpp"

#include <algorithm>

namespace ferry::detail {
namespace {

bool lies_within(index_interval inner, index_interval outer) noexcept {
  return inner.size() == 0 || (outer.begin <= inner.begin && inner.end <= outer.end);
}

index_interval reach_of(const array_plan& array, index_interval layers) noexcept {
  index_interval all{};
  for (std::size_t layer = layers.begin; layer != layers.end; ++layer) all = hull_of(all, array.reach[layer]);
  return all;
}

class strip_cutter {
 public:
  strip_cutter(const member_plan& plan, std::size_t count) : plan_(plan), reached_(plan.arrays.size()) {
    const std::size_t layers = layer_count(plan.part);
    for (std::size_t array = 0; array < plan.arrays.size(); ++array) {
      if (!plan.loop.accumulates(array)) continue;
      if (count == 1 || !is_table(plan.loop, array)) {
        shared_.push_back(array);
      } else {
        serial_work_ += count * reach_of(plan.arrays[array], {0, layers}).size();
      }
    }
    for (std::size_t each = 0; each < count; ++each) add_strip({layers * each / count, layers * (each + 1) / count});
  }

  /// In indices. One core does the additions that have waited.
  [[nodiscard]] std::size_t time() const noexcept { return plan_.part.size() / strips.size() + serial_work_; }

  std::vector<strip> strips;

 private:
  void add_strip(index_interval layers) {
    strip& added = strips.emplace_back();
    added.indices = indices_of_layers(plan_.part, layers);
    added.in_place.resize(plan_.arrays.size());
    for (const std::size_t array : shared_) {
      const index_interval of_part = plan_.arrays[array].in_place;
      const index_interval reach = reach_of(plan_.arrays[array], layers);
      const std::size_t begin = std::max({of_part.begin, reach.begin, reached_[array]});
      added.in_place[array] = {begin, std::max(begin, std::min(of_part.end, reach.end))};
      reached_[array] = std::max(reached_[array], reach.end);
    }
    const auto is_inside = [&](std::size_t layer) {
      return std::ranges::all_of(shared_, [&](std::size_t array) {
        return lies_within(plan_.arrays[array].reach[layer], added.in_place[array]);
      });
    };
    added.inside = indices_of_layers(plan_.part, longest_run_of(layers, is_inside));
    serial_work_ += added.indices.size() - added.inside.size();
  }

  const member_plan& plan_;
  std::vector<std::size_t> shared_;   ///< The arrays that the strips add to where they lie.
  std::vector<std::size_t> reached_;  ///< By array: the strips so far touch nothing from here on.
  std::size_t serial_work_ = 0;       ///< In indices.
};

}  // namespace

bool is_table(const loop_description& loop, std::size_t array) noexcept {
  return std::ranges::all_of(loop.footprints, [array](const footprint& each) {
    return each.array != array || (each.kind == footprint_kind::whole && each.access == loop_access::accumulate);
  });
}

std::vector<strip> cut_into_strips(const member_plan& plan, std::size_t cores) {
  constexpr std::size_t least_layers = 4;
  std::size_t best = 1;
  std::size_t least_time = strip_cutter(plan, best).time();
  for (std::size_t count = std::min(cores, layer_count(plan.part) / least_layers); count > 1; count /= 2) {
    const std::size_t time = strip_cutter(plan, count).time();
    if (time < least_time) best = count;
    least_time = std::min(least_time, time);
  }
  return strip_cutter(plan, best).strips;
}

}  // namespace ferry::detail
