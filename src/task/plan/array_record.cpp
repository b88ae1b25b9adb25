#include "task/plan/array_record.hpp"

#include "base/text.hpp"

namespace ferry::detail {

std::string describe_box(const std::string& name, std::size_t rank, const box& part) {
  std::string ranges;
  for (std::size_t axis = box_rank - rank; axis < box_rank; ++axis) {
    ranges += concat(ranges.empty() ? "" : ", ", part.begin[axis], ":", part.end[axis]);
  }
  return concat(name, "[", ranges, "]");
}

}  // namespace ferry::detail
