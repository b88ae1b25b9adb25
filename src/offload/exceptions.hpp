// Carries exceptions between processes.
#pragma once

#include <ferry/detail/message/stream.hpp>

#include <exception>

namespace ferry::detail {

void write_exception(writer& out, const std::exception_ptr& exception);

/// A standard or ferry exception comes back as its type, with its `what()`. Any other is a `remote_error`.
std::exception_ptr read_exception(reader& in);

}  // namespace ferry::detail
