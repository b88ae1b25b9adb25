// What the transfer engine is asked to do, and what it asks of its users. All callbacks run under the runtime's lock.
#pragma once

#include "memory/strided_layout.hpp"
#include "runtime/trace/recorder.hpp"

#include <ferry/detail/memory/resource.hpp>

#include <exception>
#include <functional>
#include <optional>

namespace ferry::detail {

using transfer_callback = std::function<void(const std::exception_ptr& error)>;

/// Bytes of a buffer on any target, or of this process's own memory.
struct transfer_end {
  /// The memory must stay in place until the transfer is done. It is the CPU's, unless `device` is given.
  static transfer_end at(std::byte* address, strided_layout layout, target device = {}) noexcept {
    return {{device}, std::move(layout), true, address};
  }

  [[nodiscard]] bool is_on_cpu() const noexcept { return buffer.owner.kind() == device::cpu; }

  /// From its first byte to its last.
  [[nodiscard]] region bounds() const noexcept { return {buffer, layout.offset, layout.end() - layout.offset}; }

  resource buffer;
  strided_layout layout;
  bool is_local = false;
  std::byte* address = nullptr;
};

/// Travels with the bytes of a write to a process of another node, whose `notice_listener` is told in place of an
/// answer to the sender. So the write is its own signal. Both ends must be in CPU memory.
struct transfer_notice {
  std::int64_t receiver;  ///< Any process on the destination's node.
  std::array<std::uint64_t, 3> words;
};

/// The ends must have one shape, and must not overlap unless they are plain ranges.
struct transfer {
  [[nodiscard]] std::size_t size() const noexcept { return from.layout.size(); }

  transfer_end from;
  transfer_end to;

  /// Called once, perhaps at once. With a notice, it only says that the source is free again.
  transfer_callback done{};

  /// Its kind, name and task. The rest is filled in, and it is recorded if the transfer succeeds.
  std::optional<trace_event> traced{};
  std::optional<transfer_notice> notice{};

  /// If set, it is handed a long copy within CPU memory, to run without the lock. Otherwise a thread of the engine is.
  std::function<void(std::function<void()>)> run_long_copy{};

  bool is_staging_step = false;  ///< Half of a piece of another transfer.
};

class notice_listener {
 public:
  /// Returns whether the bytes are still wanted.
  virtual bool on_arriving(const transfer_notice& notice) = 0;

  /// It fails only if the sender has died. `event` lacks a name and a task, and has not been recorded.
  virtual void on_arrived(const transfer_notice& notice, bool succeeded, const trace_event& event) = 0;

 protected:
  ~notice_listener() = default;
};

}  // namespace ferry::detail
