#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <span>
#include <type_traits>

namespace ferry::detail {

/// Planes of rows of bytes: as much of a `strided_layout` as a device copies in one step.
/// Its packed form is the rows one after another.
struct strided_bytes {
  static strided_bytes of(std::span<std::byte> bytes) noexcept { return {bytes.data(), bytes.size()}; }

  [[nodiscard]] std::size_t size() const noexcept { return width * rows * planes; }
  [[nodiscard]] bool is_dense() const noexcept {
    return (rows == 1 || row_pitch == width) && (planes == 1 || plane_pitch == rows * width);
  }

  [[nodiscard]] strided_bytes plane(std::size_t which) const noexcept {
    return {data + which * plane_pitch, width, rows, 1, row_pitch};
  }

  /// The same shape, packed at `place`.
  [[nodiscard]] strided_bytes packed_at(std::byte* place) const noexcept {
    return {place, width, rows, planes, width, rows * width};
  }

  /// Calls `visit(block, offset)` for the single planes that make up a range of the packed form.
  template <class Visitor>
  void for_each_block(std::size_t offset, std::size_t count, Visitor visit) const {
    if (is_dense()) return visit(of({data + offset, count}), offset);
    for (const std::size_t end = offset + count; offset != end;) {
      const std::size_t column = offset % width;
      const std::size_t row = offset / width % rows;
      const std::size_t plane = offset / width / rows;
      strided_bytes block{data + plane * plane_pitch + row * row_pitch + column,
                          std::min(width - column, end - offset)};
      block.row_pitch = row_pitch;
      if (block.width == width) block.rows = std::min(rows - row, (end - offset) / width);
      visit(block, offset);
      offset += block.size();
    }
  }

  std::byte* data = nullptr;
  std::size_t width = 0;
  std::size_t rows = 1;
  std::size_t planes = 1;
  std::size_t row_pitch = 0;
  std::size_t plane_pitch = 0;
};

/// On the CPU. They must have the same shape, and must not overlap. It is inlined, since a block may be a few bytes.
[[gnu::always_inline]] inline void copy_block(strided_bytes from, strided_bytes to) noexcept {
  const auto copy_rows = [from, to](auto width) {
    for (std::size_t plane = 0; plane < from.planes; ++plane) {
      for (std::size_t row = 0; row < from.rows; ++row) {
        std::memcpy(to.plane(plane).data + row * to.row_pitch, from.plane(plane).data + row * from.row_pitch, width);
      }
    }
  };
  // A constant width makes each row one move.
  if (from.width == 8) return copy_rows(std::integral_constant<std::size_t, 8>());
  if (from.width == 4) return copy_rows(std::integral_constant<std::size_t, 4>());
  if (from.width == 16) return copy_rows(std::integral_constant<std::size_t, 16>());
  copy_rows(from.width);
}

/// Copies out a range of the packed form, which starts at `offset`.
void pack(const strided_bytes& from, std::size_t offset, std::span<std::byte> to) noexcept;
void unpack(std::span<const std::byte> from, const strided_bytes& to, std::size_t offset) noexcept;

}  // namespace ferry::detail
