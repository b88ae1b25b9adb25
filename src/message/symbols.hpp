#pragma once

#include <string>

namespace ferry::detail {

/// The name of the function at `address`, for messages. Empty if its binary is stripped.
/// It reads the binary's symbol table from disk, so keep it off fast paths.
std::string function_name_at(const void* address);

}  // namespace ferry::detail
