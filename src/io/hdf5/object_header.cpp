#include "io/hdf5/object_header.hpp"

#include "io/file/checksum.hpp"

#include <algorithm>
#include <array>

namespace ferry::detail {
namespace {

constexpr std::size_t checksum_size = 4;

std::uint64_t little_endian_at(std::span<const std::byte> bytes, std::size_t at, std::size_t size) {
  std::uint64_t number = 0;
  while (size-- != 0) number = number << 8U | std::to_integer<std::uint64_t>(bytes[at + size]);
  return number;
}

void put_little_endian(std::span<std::byte> bytes, std::uint64_t number) {
  for (std::byte& each : bytes) each = static_cast<std::byte>(std::exchange(number, number >> 8U));
}

std::uint32_t checksum_of_block(std::span<const std::byte> block) {
  return lookup3(block.first(block.size() - checksum_size));
}

/// A header is a list of blocks of messages. Version 2 has a signature and a checksum around each.
class object_header {
 public:
  object_header(const file_edit& file, std::uint64_t base, std::uint64_t address) : file_(file), base_(base) {
    constexpr std::uint64_t signature = 0x025244484F;  // "OHDR" and the version.
    std::array<std::byte, 40> start{};
    file.read(base + address, start);
    if (start[0] == std::byte{1}) blocks_.push_back({base + address, 16 + little_endian_at(start, 8, 4), 16});
    if (little_endian_at(start, 0, 5) != signature) return;
    const std::uint64_t flags = little_endian_at(start, 5, 1);
    const std::size_t times = (flags & 0x20U) != 0 ? 16 : 0;
    const std::size_t attribute_limits = (flags & 0x10U) != 0 ? 4 : 0;
    const std::size_t size_at = 6 + times + attribute_limits;
    const std::size_t width = std::size_t{1} << (flags & 3U);
    const std::size_t first_message = size_at + width;
    blocks_.push_back(
        {base + address, first_message + little_endian_at(start, size_at, width) + checksum_size, first_message});
    is_version_2_ = true;
    message_head_size_ = (flags & 4U) != 0 ? 6 : 4;  // With the order of creation.
  }

  std::optional<address_field> find(std::uint64_t byte_count) {
    constexpr std::size_t most_blocks = 100'000;
    for (std::size_t next = 0; next < std::min(blocks_.size(), most_blocks); ++next) {
      if (const auto field = find_in(blocks_[next], byte_count)) return field;
    }
    return std::nullopt;
  }

 private:
  struct block {
    std::uint64_t offset;
    std::uint64_t size;
    std::size_t first_message;
  };

  /// Notes the further blocks that it names.
  std::optional<address_field> find_in(block where, std::uint64_t byte_count) {
    constexpr std::uint64_t layout = 0x08;
    constexpr std::uint64_t continuation = 0x10;
    if (where.size < checksum_size || where.size > file_.end()) return std::nullopt;
    std::vector<std::byte> bytes(where.size);
    file_.read(where.offset, bytes);
    const std::size_t end = bytes.size() - (is_version_2_ ? checksum_size : 0);
    if (is_version_2_ && little_endian_at(bytes, end, checksum_size) != checksum_of_block(bytes)) return std::nullopt;

    const std::size_t type_size = is_version_2_ ? 1 : 2;
    for (std::size_t at = where.first_message; at + message_head_size_ <= end;) {
      const std::uint64_t type = little_endian_at(bytes, at, type_size);
      const std::size_t size = little_endian_at(bytes, at + type_size, 2);
      at += message_head_size_;
      if (size > end - at) break;
      const std::span<const std::byte> message = std::span(bytes).subspan(at, size);
      if (type == layout && is_contiguous_layout(message, byte_count)) {
        return address_field{where.offset, bytes.size(), at + 2, is_version_2_};
      }
      if (type == continuation && size >= 16) {
        blocks_.push_back(
            {base_ + little_endian_at(message, 0, 8), little_endian_at(message, 8, 8), is_version_2_ ? 4U : 0U});
      }
      at += size;
    }
    return std::nullopt;
  }

  /// Its version and its class, then the address and the size.
  static bool is_contiguous_layout(std::span<const std::byte> message, std::uint64_t byte_count) {
    return message.size() >= 18 && (message[0] == std::byte{3} || message[0] == std::byte{4}) &&
           message[1] == std::byte{1} && little_endian_at(message, 10, 8) == byte_count;
  }

  const file_edit& file_;
  std::uint64_t base_;
  std::vector<block> blocks_;
  bool is_version_2_ = false;
  std::size_t message_head_size_ = 8;
};

}  // namespace

std::optional<address_field> find_address_field(const file_edit& file, std::uint64_t base, std::uint64_t header_address,
                                                std::uint64_t byte_count) {
  return object_header(file, base, header_address).find(byte_count);
}

void set_address(file_edit& file, const address_field& field, std::uint64_t address) {
  std::vector<std::byte> block(field.block_size);
  file.read(field.block_offset, block);
  put_little_endian(std::span(block).subspan(field.offset_in_block, 8), address);
  if (field.has_checksum) put_little_endian(std::span(block).last(checksum_size), checksum_of_block(block));
  file.write(field.block_offset, block);
}

}  // namespace ferry::detail
