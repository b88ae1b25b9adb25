// The messages of a graph's loops. Its members form a *stream*, whose operations all do in the order of their numbers.
// The owner starts another stream when it has lost a member.
#pragma once

#include "task/loop/layers.hpp"
#include "task/loop/member_plan.hpp"
#include "task/run/messages.hpp"

#include <cstdint>
#include <string>
#include <vector>

namespace ferry::detail {

/// Commands go down a tree of the members that compute, and reports come up. The owner is its root.
inline constexpr std::size_t tree_width = 8;

constexpr std::size_t first_child_of(std::size_t member) noexcept { return (member + 1) * tree_width; }
constexpr std::size_t parent_of(std::size_t member) noexcept { return member / tree_width - 1; }

/// A CPU target reads its messages when it has time for them. Other members have threads that may be asleep.
constexpr urgency urgency_for(const loop_member& receiver) noexcept {
  return receiver.kind == device::cpu && receiver.computes ? urgency::normal : urgency::prompt;
}

/// Under this number, a process keeps the block of an array that its device has for loops.
constexpr std::uint64_t loop_block_id(std::uint64_t array, unit_number unit) noexcept {
  return array | std::uint64_t{unit} << 56U;
}

/// Follows `order_kind::loop`, and is followed by `size` bytes.
struct loop_order {
  enum class sort : std::uint64_t {
    open,     ///< A `stream_opening`.
    define,   ///< A plan's number, and its `member_plan`.
    forget,   ///< A plan's number.
    command,  ///< A `loop_command`.
    verdict,  ///< A `loop_verdict`.
    close,    ///< All is done.
    abort,    ///< Stop at once, and say so.
  };

  sort kind;
  std::uint32_t stream;
  std::uint32_t member;
  std::uint64_t size;
};

struct stream_opening {
  std::uint32_t graph = 0;
  std::vector<loop_member> members;
};

/// After a failure. Both are numbers of operations.
struct loop_verdict {
  std::vector<std::uint64_t> failed;
  std::vector<std::uint64_t> skipped;  ///< Those of them that read poison. The others' parts all run.
};

/// Followed by a `reduced_input` for each future among its arguments, and then by its values.
struct loop_command {
  static constexpr std::uint32_t meets_first = 1;  ///< The members of a node wait for each other's earlier operations.
  static constexpr std::uint32_t is_checked = 2;
  static constexpr std::uint32_t is_timed = 4;
  static constexpr std::uint32_t has_preconditions = 8;

  [[nodiscard]] bool has(std::uint32_t flag) const noexcept { return (flags & flag) != 0; }

  std::uint64_t number;
  std::uint64_t plan;
  std::uint64_t serial;   ///< For the trace.
  std::uint64_t retired;  ///< No later command asks for the result of an operation up to this.
  std::uint32_t flags;
  std::uint32_t input_count;
};

struct reduced_input {
  std::uint64_t number;  ///< Of the reduction. 0 if its value follows.
  std::uint64_t size;
};

/// From a member to its children. Any number of `loop_order` follow.
struct forwarded_loop_orders {
  static constexpr message_type type{131};
  std::int32_t owner;
};

struct member_address {
  auto operator<=>(const member_address&) const = default;

  std::int32_t owner;
  std::uint32_t stream;
  std::uint32_t member;
};

/// From one member to another. Both know what the bytes that follow are, since they go through the same steps.
struct loop_parcel {
  static constexpr message_type type{132};
  member_address to;
  std::uint32_t from;
  std::uint32_t verdicts;  ///< That the sender has had. The receiver must have them before it uses the bytes.
};

/// To a member's parent: it and all below it have done so many operations. Their notes follow.
struct loop_progress {
  static constexpr message_type type{133};
  member_address to;
  std::uint32_t from;
  std::uint64_t done;
};

/// What follows a `step_report` of the outcome `loops`, whose `slot` is the member and whose `id` an operation.
struct loop_report {
  enum class sort : std::uint32_t {
    progress,  ///< Notes follow.
    failed,    ///< An exception follows. The member waits for a verdict.
    broken,    ///< The same, but it has not moved its data, and waits to be aborted.
    stopped,   ///< After `abort`.
  };

  sort kind;
  std::uint32_t stream;
};

/// What a member has found in an operation. `size` bytes follow.
struct loop_note {
  enum class sort : std::uint32_t {
    seconds,  ///< A double.
    result,   ///< Of a reduction.
    rows,     ///< An `inspection_result`.
    touches,  ///< Any number of `shared_touch`.
  };

  std::uint64_t number;
  std::uint32_t member;
  sort kind;
  std::uint64_t size;
};

struct inspection_result {
  std::vector<named_rows> rows;  ///< For each inspection of the plan.
  std::string flaw;              ///< Why the loop cannot run, if it cannot.
};

/// In a checked run: an element that other parts may touch too.
struct shared_touch {
  std::uint32_t array;
  std::uint32_t is_write;
  std::uint64_t element;
  std::uint64_t index;  ///< Its position in the loop's range.
};

}  // namespace ferry::detail
