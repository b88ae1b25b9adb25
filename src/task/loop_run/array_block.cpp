#include "task/loop_run/array_block.hpp"

#include "base/strided_bytes.hpp"
#include "base/text.hpp"

#include <algorithm>
#include <cerrno>
#include <utility>

namespace ferry::detail {

void array_block::pack(const index_set& elements, std::byte* packed) const noexcept {
  for (const index_interval& run : elements.runs()) {
    const std::size_t bytes = run.size() * shape->element_size;
    copy_block({address_of(run.begin), bytes}, {std::exchange(packed, packed + bytes), bytes});
  }
}

void array_block::unpack(const index_set& elements, const std::byte* packed) const noexcept {
  for (const index_interval& run : elements.runs()) {
    const std::size_t bytes = run.size() * shape->element_size;
    copy_block({const_cast<std::byte*>(std::exchange(packed, packed + bytes)), bytes}, {address_of(run.begin), bytes});
  }
}

placed_view place_slice(const box& slice, const box& bounds) noexcept {
  placed_view placed;
  std::size_t stride = 1;
  std::size_t offset = 0;
  for (std::size_t axis = slice.rank(); axis-- != 0; stride *= bounds.extent(axis)) {
    placed.layout.extents[axis] = slice.extent(axis);
    placed.layout.strides[axis] = stride;
    offset += (slice[axis].begin - bounds[axis].begin) * stride;
  }
  placed.offset = static_cast<std::ptrdiff_t>(offset);
  return placed;
}

mapping map_zeroes(std::size_t size) {
  size = std::max<std::size_t>(size, 1);
  mapping made(mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0), size);
  if (made.data() != nullptr) return made;
  throw make_error("a loop cannot reserve ", describe_bytes(size), " of addresses: ", describe_errno(errno),
                   ". Raise ulimit -v");
}

}  // namespace ferry::detail
