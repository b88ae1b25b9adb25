#include "task/loop/distribution.hpp"

#include "base/bits.hpp"
#include "device/memory_pool.hpp"

#include <algorithm>

namespace ferry::detail {
namespace {

box with_margin(box bounds, const box& whole) noexcept {
  constexpr std::size_t margin = 2;
  for (std::size_t axis = 0; axis < whole.rank(); ++axis) {
    if (bounds.extent(axis) < 16 * margin) continue;
    bounds[axis] = {bounds[axis].begin - std::min(bounds[axis].begin, margin),
                    std::min(bounds[axis].end + margin, whole[axis].end)};
  }
  return bounds;
}

}  // namespace

block_layout block_layout::for_elements(const index_set& wanted, const array_shape& array, std::size_t page_size) {
  block_layout dense;
  dense.wanted = wanted;
  dense.is_allocated = true;
  dense.bounds = with_margin(wanted.bounding_box(array.whole), array.whole);
  dense.held = index_set::of_box(dense.bounds, array.whole);
  dense.bytes = memory_pool::capacity_for(dense.bounds.size() * array.element_size);
  if (dense.held.runs().size() != 1) return dense;

  const index_interval all = dense.held.bounds();
  const std::size_t element = array.element_size;
  block_layout sparse{dense.bounds, {}, {}, 0, wanted, true};
  for (const index_interval& run : wanted.runs()) {
    sparse.pages.append({(run.begin - all.begin) * element / page_size * page_size,
                         round_up((run.end - all.begin) * element, page_size)});
  }
  for (const index_interval& bytes : sparse.pages.runs()) {
    sparse.held.append(
        {all.begin + (bytes.begin + element - 1) / element, std::min(all.begin + bytes.end / element, all.end)});
  }
  sparse.bytes = sparse.pages.size();
  return sparse.bytes < dense.bytes / 4 * 3 ? sparse : dense;
}

index_set distribution::on_no_node(std::size_t device, const machine& described) const {
  index_set alone = valid[device];
  for (std::size_t space = 0; space < valid.size() && !alone.empty(); ++space) {
    if (!described.spaces[space].is_device()) alone -= valid[space];
  }
  return alone;
}

}  // namespace ferry::detail
