#include "base/strided_bytes.hpp"

namespace ferry::detail {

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
