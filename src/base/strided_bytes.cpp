#include "base/strided_bytes.hpp"

#include <cstring>

namespace ferry::detail {
namespace {

/// Calls `visit(row, place)`, where `place` counts from `offset`.
template <class Visitor>
void for_each_row(const strided_bytes& whole, std::size_t offset, std::size_t count, Visitor visit) {
  if (count == 0) return;
  whole.for_each_block(offset, count, [&](const strided_bytes& block, std::size_t start) {
    for (std::size_t row = 0; row < block.rows; ++row) {
      visit(std::span(block.data + row * block.row_pitch, block.width), start - offset + row * block.width);
    }
  });
}

}  // namespace

void pack(const strided_bytes& from, std::size_t offset, std::span<std::byte> to) noexcept {
  for_each_row(from, offset, to.size(), [to](std::span<const std::byte> row, std::size_t place) {
    std::memcpy(to.data() + place, row.data(), row.size());
  });
}

void unpack(std::span<const std::byte> from, const strided_bytes& to, std::size_t offset) noexcept {
  for_each_row(to, offset, from.size(), [from](std::span<std::byte> row, std::size_t place) {
    std::memcpy(row.data(), from.data() + place, row.size());
  });
}

}  // namespace ferry::detail
