// What a call or a task takes for granted of the host's state: its globals and its environment.
// Those of its preconditions that need saying follow its arguments, and their size comes last.
#pragma once

#include "message/globals/host_globals.hpp"
#include "message/host_environment.hpp"

#include <ferry/detail/message/stream.hpp>

#include <cstring>
#include <optional>
#include <span>
#include <string>

namespace ferry::detail {

class messenger;

/// Has the process follow the host's state while it lives. Not for a rank that runs a `main` of its own.
class host_state_scope {
 public:
  explicit host_state_scope(bool is_host);
  host_state_scope(const host_state_scope&) = delete;
  host_state_scope& operator=(const host_state_scope&) = delete;
  ~host_state_scope();
};

/// Returns whether it has any. Its environment is that of its link, and so is not among them. Without the runtime's
/// lock.
bool append_call_preconditions(writer& message, const callable_ref& callable);

/// Empty if it has none. `callables` may hold empty ones and repeats. Without the runtime's lock.
byte_buffer task_preconditions(std::span<const callable_ref> callables, const code_list* arguments);

/// Returns whether there are any.
inline bool append_task_preconditions(byte_buffer& arguments, const byte_buffer& preconditions) {
  if (preconditions.size() == 0) return false;
  const std::size_t start = arguments.size();
  arguments.resize(start + preconditions.size());
  std::memcpy(arguments.data() + start, preconditions.data(), preconditions.size());
  return true;
}

/// On the target, around one call or task. Without the runtime's lock.
class preconditions_check {
 public:
  /// Takes the preconditions off `message`, if it has any. Throws `ferry::error` if the call must not start.
  preconditions_check(messenger& messages, int target_id, bytes_view& message, bool has_preconditions,
                      std::uint32_t environment);

  /// Runs the call. If that has used a global that it lacks, the error takes the place of any other.
  template <class Call>
  void run(Call call) {
    try {
      call();
    } catch (...) {
      settle();
      throw;
    }
    settle();
  }

  [[nodiscard]] bool has_unverified() const noexcept { return globals_->has_unverified(); }

  /// For a call that answers before it returns.
  void settle();

 private:
  void tell_host(const std::string& names) const;

  messenger& messages_;
  std::optional<globals_check> globals_;
};

}  // namespace ferry::detail
