#include "global/array/pieces.hpp"

#include <algorithm>
#include <map>

namespace ferry::detail {
namespace {

/// Along one axis: by the places of the two parts.
using runs_by_parts = std::map<std::pair<std::size_t, std::size_t>, std::vector<matched_run>>;

/// Where a selection's index is, and how many from it on are in the same block.
struct located_index {
  axis::place place;
  std::size_t in_block;
};

located_index locate_in(const selected_elements& side, std::size_t along, std::size_t i) {
  const axis& dealt = side.shape.axes[along];
  const axis::place place = dealt.locate(side.chosen.index(along, i));
  return {place, (dealt.left_in_block(place) - 1) / side.chosen.steps[along] + 1};
}

class piece_cutter {
 public:
  piece_cutter(const selected_elements& from, const selected_elements& to, std::optional<std::size_t> only_to_part,
               std::size_t most_elements, const std::function<void(const piece&)>& visit)
      : from_(from), to_(to), visit_(visit) {
    point wanted = to.chosen.counts;
    if (only_to_part) {
      only_to_ = to.shape.place_of(*only_to_part);
      wanted = to.shape.extents_of(*only_to_part);
    }
    for (std::size_t along = point_rank; along-- != 0;) {
      limits_[along] = std::max<std::size_t>(std::min({wanted[along], to.chosen.counts[along], most_elements}), 1);
      most_elements /= limits_[along];
    }
  }

  /// Goes along the axis from `start`, and round to it again.
  void cut(std::size_t along, const point& start) {
    if (along == point_rank) return visit_all();
    for (const auto& [first, end] : {std::pair(start[along], to_.chosen.counts[along]), {0, start[along]}}) {
      for (std::size_t next = first; next < end;) {
        next = take_runs(along, next, end);
        if (!runs_[along].empty()) cut(along + 1, start);
      }
    }
  }

 private:
  /// Returns where it stopped.
  std::size_t take_runs(std::size_t along, std::size_t next, std::size_t end) {
    runs_[along].clear();
    for (std::size_t room = limits_[along]; next < end && room != 0;) {
      const located_index destination = locate_in(to_, along, next);
      if (only_to_ && destination.place.part != (*only_to_)[along]) {
        next += destination.in_block;
        continue;
      }
      const located_index source = locate_in(from_, along, next);
      const std::size_t count = std::min({source.in_block, destination.in_block, end - next, room});
      add_run(along, runs_[along][{source.place.part, destination.place.part}],
              {source.place.local, destination.place.local, count});
      next += count;
      room -= count;
    }
    return next;
  }

  void add_run(std::size_t along, std::vector<matched_run>& runs, const matched_run& added) const {
    const bool continues_last = !runs.empty() &&
                                added.from == runs.back().from + runs.back().count * from_.chosen.steps[along] &&
                                added.to == runs.back().to + runs.back().count * to_.chosen.steps[along];
    if (continues_last) {
      runs.back().count += added.count;
    } else {
      runs.push_back(added);
    }
  }

  void visit_all() const {
    for (const auto& [plane_parts, planes] : runs_[0]) {
      for (const auto& [row_parts, rows] : runs_[1]) {
        for (const auto& [column_parts, columns] : runs_[2]) {
          visit_({from_.shape.part_at({plane_parts.first, row_parts.first, column_parts.first}),
                  to_.shape.part_at({plane_parts.second, row_parts.second, column_parts.second}),
                  {planes, rows, columns}});
        }
      }
    }
  }

  const selected_elements& from_;
  const selected_elements& to_;
  const std::function<void(const piece&)>& visit_;
  std::optional<point> only_to_;
  point limits_{};
  std::array<runs_by_parts, point_rank> runs_;
};

}  // namespace

strided_layout layout_of(const run_lists& runs, std::size_t matched_run::* side, const part_storage& storage,
                         const point& steps, std::size_t element_size) {
  strided_layout made{storage.origin, element_size};
  for (std::size_t along = 0; along < point_rank; ++along) {
    std::vector<strided_layout::run> places;
    places.reserve(runs[along].size());
    for (const matched_run& run : runs[along]) places.push_back({run.*side * storage.pitches[along], run.count});
    made.add_axis(std::move(places), storage.pitches[along] * steps[along]);
  }
  return made;
}

void for_each_piece(const selected_elements& from, const selected_elements& to, std::optional<std::size_t> only_to_part,
                    std::size_t most_elements, const std::function<void(const piece&)>& visit) {
  if (to.chosen.size() == 0) return;
  // Parts that are filled at once start at different places, so that they do not all ask the same part first.
  point start{};
  const std::size_t first_axis = point_rank - to.shape.rank;
  start[first_axis] = to.chosen.counts[first_axis] / to.shape.part_count() * only_to_part.value_or(0);
  piece_cutter(from, to, only_to_part, most_elements, visit).cut(0, start);
}

}  // namespace ferry::detail
