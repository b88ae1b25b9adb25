#pragma once

#include "task/loop/strips.hpp"
#include "task/loop_run/contributions.hpp"

#include <deque>
#include <vector>

namespace ferry::detail {

/// Keeps what one of several strips cannot add in place, while those run side by side.
class strip_additions {
 public:
  /// `plain_views` are those of the part, with no rules for its accumulators.
  strip_additions(const member_plan& plan, const strip& own, std::span<const array_block> blocks,
                  std::vector<placed_view> plain_views);

  /// When all strips have run, for each in turn.
  void pass_on(contributions& to);

  std::vector<placed_view> views;

 private:
  /// A table of sums, or a log of addresses and amounts.
  class kept_additions final : public contribution_sink {
   public:
    kept_additions(const member_plan& plan, std::size_t number, const array_block& block);

    void redirect(placed_view& placed, index_interval in_place) noexcept;
    void add(void* element, const void* amount) override;
    void pass_on(contribution_sink& to);

    const std::size_t array;

   private:
    const array_block& block_;
    index_interval table_bounds_{};
    mapping table_;
    std::vector<std::byte> log_;
  };

  std::deque<kept_additions> kept_;
};

}  // namespace ferry::detail
