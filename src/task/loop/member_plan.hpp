// What one member does in one operation of a graph's loops. It is made once, and used for every repeat.
#pragma once

#include "task/loop/footprint.hpp"

#include <cstdint>
#include <vector>

namespace ferry::detail {

/// A target that takes part in a graph's loops, or a thread that moves data for a node that has none.
struct loop_member {
  std::int32_t space = 0;
  std::int32_t process = 0;
  std::int32_t target_id = 0;
  device kind = device::cpu;
  bool computes = true;
  double speed = 1;
};

/// What goes in one message.
struct parcel_plan {
  struct item {
    std::size_t array;
    index_set elements;
  };

  std::size_t peer;  ///< A member.
  std::vector<item> items{};
};

struct array_plan {
  box bounds;               ///< Of its memory.
  bool is_present = false;  ///< The member needs that memory.
  bool allocates = false;   ///< On a device, first of all.
  bool frees = false;       ///< The same, last of all.
  index_set pages;          ///< Those of a `block_layout`.
  index_set touched;        ///< Only for a device, which copies them to the CPU for a checked run.
  index_interval dense{};   ///< Only for a CPU: the bounds of what it touches, unless its node leaves wide gaps.
  index_set shared;         ///< What a checked run reports, since other parts touch it too.

  // Only for an accumulator.
  index_set owned;                    ///< What no earlier part adds to.
  index_interval in_place{};          ///< The longest run in which it adds to nothing else.
  std::vector<index_interval> reach;  ///< By layer.
};

/// Finds the rows of a scattered footprint.
struct inspection_plan {
  std::size_t footprint;
  std::vector<index_set> entries;  ///< From `entries_by_layer`.
};

struct member_plan {
  enum class purpose : std::uint8_t { move, inspect, run };

  purpose aim = purpose::move;
  loop_description loop;  ///< To move, it has only arrays.
  std::uint32_t function = 0;
  box part;
  box inside;  ///< Needs nothing that is received.
  std::vector<array_plan> arrays;
  std::vector<inspection_plan> inspections;

  // Stale elements, before the kernel.
  std::vector<parcel_plan> sends;
  std::vector<parcel_plan> receives;

  // Elements that several parts change belong to the first. After the kernel, the others tell it their changes.
  std::vector<parcel_plan> contributes;
  std::vector<parcel_plan> collects;  ///< In the order of the parts.

  bool meets_before_kernel = false;  ///< With the other members of its node, since they need what it has received.
  bool meets_after_kernel = false;
  std::uint64_t bytes_used = 0;
  bool is_scattered = false;  ///< Much of what it reaches through index arrays is shared with other parts.
};

}  // namespace ferry::detail
