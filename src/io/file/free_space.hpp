// The unused extents of a file. It is pure.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

namespace ferry::detail {

class free_space {
 public:
  /// Its stored form ends with this many bytes, which tell its size.
  static constexpr std::size_t footer_size = 40;

  /// Of the record with that footer, or 0 unless `to_record` has made those bytes to end at that offset.
  static std::size_t record_size(std::span<const std::byte> footer, std::uint64_t end);

  /// Empty if it is damaged.
  static free_space from_record(std::span<const std::byte> record);

  /// Holds the 4,096 longest extents, so that its cost has a limit.
  [[nodiscard]] std::vector<std::byte> to_record(std::uint64_t offset) const;

  /// They may overlap what is there.
  void add(std::uint64_t begin, std::uint64_t end);
  void add(const free_space& other);

  /// The start of the shortest extent that has that size.
  [[nodiscard]] std::optional<std::uint64_t> best_fit(std::uint64_t size) const;

  /// Returns false unless an extent starts there, and is long enough.
  bool take(std::uint64_t begin, std::uint64_t size);

  /// Drops what lies at the end of a file of that size, or past it. Returns the size that is left.
  std::uint64_t trim(std::uint64_t size);

  [[nodiscard]] bool contains(std::uint64_t begin, std::uint64_t end) const;
  [[nodiscard]] bool overlaps(std::uint64_t begin, std::uint64_t end) const;
  [[nodiscard]] std::uint64_t total() const noexcept;

 private:
  std::map<std::uint64_t, std::uint64_t> end_by_begin_;  ///< No two touch.
};

}  // namespace ferry::detail
