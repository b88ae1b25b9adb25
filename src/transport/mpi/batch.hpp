// Frames packed into one MPI message: each is a word with its size and kind, then its bytes, padded to a word.
#pragma once

#include "base/bits.hpp"
#include "transport/transport.hpp"

#include <array>
#include <cstring>

namespace ferry::detail {

class batch {
 public:
  /// Below the size at which Open MPI's TCP path waits for the receiver.
  static constexpr std::size_t capacity = std::size_t{48} << 10U;

  /// At least `size` bytes, or none if the batch is too full.
  std::span<std::byte> reserve(std::size_t size) noexcept {
    if (used_ + sizeof(word) + size > capacity) return {};
    return {bytes_.data() + used_ + sizeof(word), std::min(capacity - used_ - sizeof(word), max_frame_size)};
  }

  void commit(std::size_t size, frame_kind kind) noexcept {
    const word header = size << 1U | (kind == frame_kind::piece ? 1U : 0U);
    std::memcpy(bytes_.data() + used_, &header, sizeof header);
    const std::size_t end = used_ + sizeof header + size;
    used_ = round_up(end, sizeof(word));
    std::memset(bytes_.data() + end, 0, used_ - end);
  }

  /// Calls `consume(bytes_view, frame_kind)` on each frame. Returns false on meeting one that is cut short.
  template <class Consumer>
  static bool unpack(bytes_view packed, Consumer consume) {
    while (!packed.empty()) {
      word header = 0;
      if (packed.size() < sizeof header) return false;
      std::memcpy(&header, packed.data(), sizeof header);
      packed = packed.subspan(sizeof header);
      const std::size_t size = header >> 1U;
      if (size > max_frame_size || round_up(size, sizeof(word)) > packed.size()) return false;
      consume(packed.first(size), (header & 1U) != 0 ? frame_kind::piece : frame_kind::whole);
      packed = packed.subspan(round_up(size, sizeof(word)));
    }
    return true;
  }

  [[nodiscard]] std::byte* data() noexcept { return bytes_.data(); }
  [[nodiscard]] std::size_t size() const noexcept { return used_; }
  void clear() noexcept { used_ = 0; }

 private:
  using word = std::uint64_t;

  std::size_t used_ = 0;
  alignas(word) std::array<std::byte, capacity> bytes_;
};

}  // namespace ferry::detail
