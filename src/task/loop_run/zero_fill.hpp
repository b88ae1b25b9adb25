#pragma once

#include <ferry/detail/message/handler.hpp>

namespace ferry::detail {

/// The kernel of a loop that zeroes an array of any type, on CPUs. Its one argument is all of the array, and its one
/// value is the size of an element.
struct zero_fill {
  static const handler entry;
};

}  // namespace ferry::detail
