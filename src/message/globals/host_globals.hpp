// Refuses a call that would read a global which the host has changed, and its target has not.
//
// The sender finds the variables that a callable can reach, and sends a fingerprint of each that the host has changed.
// The target accepts one that has the same value there, or a value that the target has given it, even in this call.
// All of this is thread-safe, and none of it may be used under the runtime's lock.
#pragma once

#include "message/code_pointer.hpp"

#include <ferry/detail/message/handler.hpp>

#include <cstdint>
#include <string>
#include <vector>

namespace ferry::detail {

/// What the host held in a variable when it made a call.
struct expected_value {
  std::uint64_t variable;
  std::uint64_t version;  ///< Counts the changes that the host has noticed.
  std::uint64_t portable_hash;
  std::uint64_t use;       ///< Of the callable.
  std::uint64_t callable;  ///< Tells it from the others of its sender.
};

/// Takes the values of this moment as those that all processes start with. Until then, no callable reaches a variable.
void start_watching_globals(bool is_host);
void stop_watching_globals() noexcept;

/// Slow the first time for each callable.
bool reaches_globals(const callable_ref& callable);

/// `arguments` are the function pointers that the call carries. A target passes on what it has heard from the host.
std::vector<expected_value> expected_values_for(const callable_ref& callable, const code_list* arguments);

/// On a target, around one call.
class globals_check {
 public:
  /// Throws `ferry::error` for a variable that the call cannot set.
  globals_check(const std::vector<expected_value>& expected, int target_id);

  /// Whether the call is right only if it sets a variable itself.
  [[nodiscard]] bool has_unverified() const noexcept { return !unverified_.empty(); }

  /// Those variables, and the remedy.
  [[nodiscard]] std::string describe_unverified() const;

  /// After the call. Throws `ferry::error` if it has not set them. Leaves none unverified.
  void settle();

 private:
  std::vector<expected_value> unverified_;
  int target_id_;
};

}  // namespace ferry::detail
