// Asks the kernel what a thread of this process sleeps on.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace ferry::detail {

struct thread_blockage {
  enum class kind : std::uint8_t {
    own_mutex,       ///< One that the same thread holds.
    initialisation,  ///< That of a function-local static, which has begun and not ended.
    other,           ///< Another lock, a condition variable, a `join`.
  };

  bool operator==(const thread_blockage&) const = default;

  kind what;
  std::string state;  ///< Stays the same for as long as the thread does not run.
};

/// Empty unless the thread sleeps on a futex with no timeout. `thread` is the kernel's ID.
std::optional<thread_blockage> find_blockage(int thread);

}  // namespace ferry::detail
