#include "task/loop_run/zero_fill.hpp"

#include <ferry/detail/device/cpu_loops.hpp>
#include <ferry/detail/task/loop/incoming_loop.hpp>

#include <algorithm>
#include <cstring>

namespace ferry::detail {
namespace {

/// It uses no view, so a checked run has nothing to watch.
void run_zero_fill(incoming_call& call) {
  auto& loop = static_cast<incoming_loop&>(call);
  const auto element_size = read_value<std::size_t>(loop.arguments);
  const placed_view& array = loop.next_view();
  const box& indices = *loop.indices;
  const std::size_t last = indices.rank() - 1;
  const std::size_t bytes_per_index = array.layout.strides[last] * element_size;

  run_parts(loop.site, {indices.size(), indices.size()}, [&](loop_part part) {
    while (part.begin != part.end) {
      const box first = indices.element_at(part.begin);
      const std::size_t count = std::min(part.end - part.begin, indices[last].end - first[last].begin);
      auto position = static_cast<std::size_t>(array.offset);
      for (std::size_t axis = 0; axis <= last; ++axis) position += first[axis].begin * array.layout.strides[axis];
      std::memset(array.data + position * element_size, 0, count * bytes_per_index);
      part.begin += count;
    }
  });
}

}  // namespace

constinit const handler zero_fill::entry{handler::expected_mark, run_zero_fill, type_of<zero_fill>,
                                         type_of<zero_fill>,     __BASE_FILE__, false};

namespace {

const handler_registration registration{zero_fill::entry};

}  // namespace
}  // namespace ferry::detail
