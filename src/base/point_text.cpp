#include "base/point_text.hpp"

#include "base/text.hpp"

#include <ferry/detail/base/coordinates.hpp>

namespace ferry::detail {

std::string describe_point(std::size_t rank, const point& numbers) {
  std::string text;
  for (std::size_t axis = box_rank - rank; axis < box_rank; ++axis) {
    text += concat(text.empty() ? "" : ", ", static_cast<std::ptrdiff_t>(numbers[axis]));
  }
  return rank == 1 ? text : concat("{", text, "}");
}

void throw_bad_dimension(std::size_t dimension, std::size_t rank) {
  throw make_error("an array of rank ", rank, " has no dimension ", dimension, ". They count from 0");
}

}  // namespace ferry::detail
