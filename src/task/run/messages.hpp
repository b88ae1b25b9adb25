// The messages of graphs. Steps, arrays and functions are numbered by the owner of a graph, across all its graphs.
#pragma once

#include "device/unit.hpp"
#include "runtime/message_type.hpp"
#include "task/plan/step.hpp"
#include "task/run/memory_view.hpp"

#include <ferry/detail/memory/resource.hpp>

namespace ferry::detail {

/// From the owner. Any number of `order_kind` follow, each with what is given beside it.
struct task_orders {
  static constexpr message_type type{128};
};

/// To the owner. Any number of `step_report` follow, each with its result or exception.
struct task_reports {
  static constexpr message_type type{129};
};

/// Any number of `edge` follow, whose inputs are done.
struct task_signals {
  static constexpr message_type type{130};
  std::int32_t owner;
};

enum class order_kind : std::uint8_t {
  define,     ///< A function's number, and its callable_identity.
  attach,     ///< An array's ID, and its resource on the receiver's node.
  detach,     ///< An array's ID.
  step,       ///< A step_head, its inputs and views, what its flags announce, then its arguments or a send_order.
  subscribe,  ///< A `subscription`.
  release,    ///< An `edge`.
  cancel,     ///< A step's ID.
  forget,     ///< A step's ID.
  recall,
  loop,  ///< A `loop_order`.
};

struct step_head {
  static constexpr std::uint8_t is_short = 1;            ///< Its report can wait for others.
  static constexpr std::uint8_t is_movable = 2;          ///< It may be returned.
  static constexpr std::uint8_t has_name = 4;            ///< For the trace.
  static constexpr std::uint8_t is_checked = 8;          ///< An `out_check_order` follows the name.
  static constexpr std::uint8_t has_preconditions = 16;  ///< They follow its arguments.

  std::uint64_t id;
  std::uint64_t task;  ///< The serial of the task that it is, or is for.
  std::uint64_t argument_size;
  std::uint32_t graph;
  std::uint32_t slot;
  std::int32_t priority;
  std::uint32_t function;
  std::uint32_t state_offset;
  std::uint32_t input_count;
  std::uint32_t view_count;
  step_kind kind;
  unit_number unit;
  std::uint8_t flags;
  std::uint8_t unused = 0;
};

/// An input is its ID, shifted, and this bit if it was sent to the same process. It is done if that has forgotten it.
inline constexpr std::uint64_t input_is_local = 1;

struct edge {
  std::uint64_t input;
  std::uint64_t waiting;
};

struct subscription {
  edge awaited;
  std::int32_t process;
  std::uint32_t is_urgent;  ///< The waiting step does not need its process's thread of calls.
};

/// Where the second view of a send lies.
struct send_order {
  edge awaited;  ///< The send, and its arrival.
  resource storage;
  std::int64_t process;
};

struct step_report {
  enum class outcome : std::uint16_t { done, failed, cancelled, returned, loops };

  std::uint64_t id;
  std::uint32_t graph;
  std::uint32_t slot;
  float seconds;
  outcome how;
  std::int16_t core;   ///< That the reporting thread is on.
  std::uint64_t size;  ///< Of what follows.
};

/// Gathers the records of one message after another, in the same memory.
class record_batch final : public writer {
 public:
  /// Does nothing if the message has been started.
  template <class Message>
  void start(const Message& message) {
    if (size() == 0) write_message(*this, message);
  }

  void put_bytes(const void* data, std::size_t size) { writer::put(data, size); }

  template <class... Records>
  void put(const Records&... records) {
    static_assert((std::is_trivially_copyable_v<Records> && ...));
    (put_bytes(&records, sizeof records), ...);
  }

  /// Does nothing if it is empty.
  void send(network& net, int peer, urgency how) {
    if (size() != 0) net.send(peer, *this, how);
    clear();
  }
};

template <class Record>
Record take_record(reader& in) {
  return from_bytes<Record>(in.take(sizeof(Record)));
}

/// A task's name in a trace, which no task of another process has.
constexpr std::uint64_t trace_id_of(int owner, std::uint64_t serial) noexcept {
  return static_cast<std::uint64_t>(owner) << 40U | serial;
}

}  // namespace ferry::detail
