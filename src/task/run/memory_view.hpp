#pragma once

#include "memory/strided_layout.hpp"

#include <ferry/detail/task/task_messages.hpp>

#include <array>
#include <cstdint>
#include <span>

namespace ferry::detail {

/// The bytes of a `task_view` in the terms of `strided_layout`, from `offset` on.
inline strided_layout layout_of_rows(std::uint64_t offset, std::uint64_t width, std::span<const view_axis> axes) {
  strided_layout rows{offset, width};
  for (const view_axis& axis : axes) {
    if (axis.count != 1) rows.add_axis(axis.count, axis.pitch);
  }
  return rows;
}

/// A `task_view` in an array's memory on a node, or in a block on a device. Every task has some, so only the axes that
/// it has are set and sent, and it is much cheaper than the `strided_layout` that a transfer makes of it.
struct memory_view {
  memory_view() noexcept {}  // Not defaulted, since a container would then zero all the room.

  [[nodiscard]] std::span<const view_axis> axes() const noexcept { return {axis_room.data(), axis_count}; }
  [[nodiscard]] task_view at(std::byte* data) const noexcept { return {data, width, axes()}; }
  [[nodiscard]] std::uint64_t size() const noexcept { return at(nullptr).size(); }
  [[nodiscard]] strided_layout layout() const { return layout_of_rows(offset, width, axes()); }

  /// It must not be empty. Throws if it does not lie within `bytes`.
  [[nodiscard]] task_view within(std::span<std::byte> bytes) const {
    std::uint64_t end = offset + width;
    for (const view_axis& axis : axes()) end += (axis.count - 1) * axis.pitch;
    if (end > bytes.size() || end < offset) throw_corrupt("a slice reaches past its array");
    return at(bytes.data() + offset);
  }

  void write(writer& out) const {
    // In place, since to copy a head that has just been made would stall the processor.
    ::new (out.extend(sizeof(sent_head))) sent_head{memory << axis_count_bits | axis_count, offset, width};
    for (const view_axis& axis : axes()) out.put(&axis, sizeof axis);
  }

  void read(reader& in) {
    const auto head = from_bytes<sent_head>(in.take(sizeof(sent_head)));
    memory = head.memory_and_axis_count >> axis_count_bits;
    offset = head.offset;
    width = head.width;
    axis_count = head.memory_and_axis_count % (1U << axis_count_bits);
    if (axis_count > axis_room.size()) throw_corrupt("a slice has too many dimensions");
    for (std::size_t axis = 0; axis < axis_count; ++axis) in.get(&axis_room[axis], sizeof(view_axis));
  }

  std::uint64_t memory = 0;  ///< 0 if it has no bytes.
  std::uint64_t offset = 0;
  std::uint64_t width = 0;
  std::size_t axis_count = 0;
  std::array<view_axis, box::max_rank - 1> axis_room;

 private:
  static constexpr unsigned axis_count_bits = 3;

  struct [[gnu::packed]] sent_head {
    std::uint64_t memory_and_axis_count;
    std::uint64_t offset;
    std::uint64_t width;
  };
};

}  // namespace ferry::detail
