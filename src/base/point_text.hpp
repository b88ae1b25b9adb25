#pragma once

#include <ferry/detail/base/box.hpp>

#include <string>

namespace ferry::detail {

/// The last `rank` numbers as a program would write them: "7" or "{7, -1}".
std::string describe_point(std::size_t rank, const point& numbers);

}  // namespace ferry::detail
