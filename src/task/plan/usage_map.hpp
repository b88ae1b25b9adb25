#pragma once

#include "task/plan/region_map.hpp"
#include "task/plan/step.hpp"

#include <algorithm>
#include <map>

namespace ferry::detail {

/// Who has used some elements, in the order of submission.
struct usage {
  bool operator==(const usage&) const = default;

  step_ref writer;
  step_list readers;  ///< Since then.
};

/// The usage of an array's elements, in layers. An element has its writer in one layer, and its readers in any.
///
/// Rows and columns that are noted in one `region_map` cut it into single elements, and a reader of the whole is noted
/// in every slice. Once that shows, each shape of slice gets a layer of its own. Most arrays never have a second.
class usage_map {
 public:
  using layer = region_map<usage>;

  explicit usage_map(const box& whole) : whole_(whole), first_(whole) {}

  /// That in which to note a use.
  layer& layer_for(const box& where) {
    const unsigned shape = excess_parts_ > most_excess_parts ? shape_of(where) : 0;
    return shape == 0 ? first_ : others_.try_emplace(shape, whole_).first->second;
  }

  template <class Visitor>
  void for_each_layer_but(const layer& skipped, Visitor visit) {
    if (others_.empty()) return;
    if (&first_ != &skipped) visit(first_);
    for (auto& [shape, each] : others_) {
      if (&each != &skipped) visit(each);
    }
  }

  /// After each use, with what it has added.
  void note_growth(std::size_t parts, std::size_t readers) noexcept {
    constexpr std::size_t readers_per_part = 4;  // In the same memory.
    constexpr std::size_t usual = 96;            // A tile of three dimensions, with a halo.
    if (excess_parts_ > most_excess_parts) return;
    excess_parts_ = std::max(excess_parts_ + parts + readers / readers_per_part, usual) - usual;
  }

  [[nodiscard]] std::size_t part_count() const noexcept {
    std::size_t parts = first_.part_count();
    for (const auto& [shape, each] : others_) parts += each.part_count();
    return parts;
  }

 private:
  static constexpr std::size_t most_excess_parts = 16'384;

  /// A bit for each axis along which it is long.
  [[nodiscard]] unsigned shape_of(const box& where) const noexcept {
    unsigned shape = 0;
    for (std::size_t axis = 0; axis < where.rank(); ++axis) {
      if (where.extent(axis) > std::max<std::size_t>(whole_.extent(axis) / 16, 1)) shape |= 1U << axis;
    }
    return shape;
  }

  box whole_;
  layer first_;
  std::map<unsigned, layer> others_;
  std::size_t excess_parts_ = 0;
};

}  // namespace ferry::detail
