// Carries exceptions between processes.
#pragma once

#include <ferry/detail/message/stream.hpp>

#include <cstdint>
#include <exception>

namespace ferry::detail {

/// Tells that errors have one cause: a death, or a failure that has poisoned a buffer. A program that has caught one
/// has collected those that came before it.
struct error_mark {
  explicit operator bool() const noexcept { return cause != 0; }

  std::uint64_t cause = 0;  ///< Unique in the job. 0 for no mark.
  std::uint64_t occurrence = 0;
};

bool is_cancellation(const std::exception_ptr& exception);

error_mark mark_of(const std::exception_ptr& exception);

/// The exception as it would be after a trip, with that mark. The mark crosses with it.
std::exception_ptr with_mark(const std::exception_ptr& exception, error_mark mark);

void write_exception(writer& out, const std::exception_ptr& exception);

/// A standard or ferry exception comes back as its type, with its `what()`. Any other is a `remote_error`.
std::exception_ptr read_exception(reader& in);

}  // namespace ferry::detail
