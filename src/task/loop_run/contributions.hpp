#pragma once

#include "task/loop_run/part_memory.hpp"

#include <algorithm>
#include <map>
#include <memory>

namespace ferry::detail {

/// For an array in the memory of a node.
accumulation_rules rules_for(const array_block& block, index_interval in_place, contribution_sink& others) noexcept;

/// Calls `visit(footprint, view)` for each of a loop's accumulators.
template <class Visitor>
void for_each_accumulator(const loop_description& loop, std::span<placed_view> views, Visitor visit) {
  auto view = views.begin();
  for (const footprint& used : loop.footprints) {
    if (used.access == loop_access::accumulate) visit(used, *view);
    if (used.has_view()) ++view;
  }
}

/// Calls `take()` unless the sum is zero, and leaves it zero.
template <class Taker>
void take_sum(std::span<std::byte> sum, Taker take) {
  if (std::ranges::all_of(sum, [](std::byte each) { return each == std::byte{}; })) return;
  take();
  std::ranges::fill(sum, std::byte{});
}

/// The changes that a part makes to elements that an earlier part owns, and the other way round.
///
/// They travel as entries: an element's position, and an amount to add to it or, for a view, its new value. A CPU logs
/// each addition through an index array as it comes, so that the owner repeats them in the serial order. Other
/// additions are summed first.
class contributions {
 public:
  contributions(const member_plan& plan, part_memory& memory, bool is_on_device);
  ~contributions();

  /// For a kernel on the CPU, once the memory is prepared: has a view of an accumulator bring its additions here.
  void redirect(const footprint& used, placed_view& placed);

  /// Takes any of the part's additions to that array.
  contribution_sink& sink_for(std::size_t array);

  /// Before the kernel, once all that it reads is there.
  void begin();

  /// After it. Throws `ferry::error` if it has added to an element outside its footprint.
  void check() const;

  // For one of the plan's parcels.
  void write(const parcel_plan& parcel, writer& out);
  void apply(const parcel_plan& parcel, bytes_view entries);

 private:
  class array_sink;

  byte_buffer packed(const parcel_plan::item& item);
  void write_differences(const parcel_plan::item& item, writer& out);
  void apply_item(const parcel_plan::item& item, bytes_view entries);

  const member_plan& plan_;
  part_memory& memory_;
  bool is_on_device_;
  std::map<std::size_t, std::unique_ptr<array_sink>> sinks_;     ///< By array.
  std::map<const parcel_plan::item*, byte_buffer> as_it_began_;  ///< Of what is not added to through a sink.
};

}  // namespace ferry::detail
