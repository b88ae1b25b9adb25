#include "base/strided_bytes.hpp"

#include <cstring>

namespace ferry::detail {
namespace {

[[gnu::always_inline]] inline void copy_rows_of(std::size_t width, strided_bytes from, strided_bytes to) noexcept {
  for (std::size_t plane = 0; plane < from.planes; ++plane) {
    const std::byte* const source = from.plane(plane).data;
    std::byte* const destination = to.plane(plane).data;
    for (std::size_t row = 0; row < from.rows; ++row) {
      std::memcpy(destination + row * to.row_pitch, source + row * from.row_pitch, width);
    }
  }
}

}  // namespace

void copy_block(const strided_bytes& from, const strided_bytes& to) noexcept {
  switch (from.width) {  // A constant width makes each row one move.
    case 4:
      return copy_rows_of(4, from, to);
    case 8:
      return copy_rows_of(8, from, to);
    case 16:
      return copy_rows_of(16, from, to);
    default:
      return copy_rows_of(from.width, from, to);
  }
}

void pack(const strided_bytes& from, std::size_t offset, std::span<std::byte> to) noexcept {
  if (to.empty()) return;
  from.for_each_block(offset, to.size(), [=](const strided_bytes& block, std::size_t start) {
    copy_block(block, block.packed_at(to.data() + (start - offset)));
  });
}

void unpack(std::span<const std::byte> from, const strided_bytes& to, std::size_t offset) noexcept {
  if (from.empty()) return;
  to.for_each_block(offset, from.size(), [=](const strided_bytes& block, std::size_t start) {
    copy_block(block.packed_at(const_cast<std::byte*>(from.data()) + (start - offset)), block);
  });
}

}  // namespace ferry::detail
