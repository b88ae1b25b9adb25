// The unused stretches of a file. It is pure.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

namespace ferry::detail {

class free_space {
 public:
  /// The size of its stored form.
  static constexpr std::size_t record_size = 4096;

  /// Empty unless these are the bytes that `to_record` has made for that offset.
  static free_space from_record(std::span<const std::byte> record, std::uint64_t offset);

  /// Holds the 254 longest stretches.
  [[nodiscard]] std::vector<std::byte> to_record(std::uint64_t offset) const;

  /// They may overlap what is there.
  void add(std::uint64_t begin, std::uint64_t end);
  void add(const free_space& other);

  /// From the shortest stretch that is long enough.
  std::optional<std::uint64_t> take(std::uint64_t size);

  /// Drops what lies at the end of a file of that size, or past it. Returns the size that is left.
  std::uint64_t trim(std::uint64_t size);

  [[nodiscard]] bool contains(std::uint64_t begin, std::uint64_t end) const;
  [[nodiscard]] bool overlaps(std::uint64_t begin, std::uint64_t end) const;
  [[nodiscard]] std::uint64_t total() const noexcept;

 private:
  std::map<std::uint64_t, std::uint64_t> end_by_begin_;  ///< No two touch.
};

}  // namespace ferry::detail
