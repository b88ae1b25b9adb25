#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <optional>

namespace ferry::detail {

/// A range of a file, in units of any one size.
struct alignas(8) file_extent {
  [[nodiscard]] std::uint64_t end() const noexcept { return std::uint64_t{first} + count; }

  std::uint32_t first;
  std::uint32_t count;
};

/// The ranges of a file that can be used again. It lies in shared memory, starts zeroed, and has no lock: a process
/// that dies within it loses only the range that it holds. No range may end beyond `furthest_end`.
class free_extents {
 public:
  static constexpr std::uint64_t furthest_end = UINT32_MAX;

  /// Joins it with its neighbours. If the table is full, returns what the caller still holds.
  [[nodiscard]] std::optional<file_extent> add(file_extent freed) noexcept;

  /// Takes the start of the shortest range that holds `count` units from a multiple of `alignment`. What it returns
  /// ends with those units.
  std::optional<file_extent> take(std::uint64_t count, std::uint64_t alignment) noexcept;

  std::optional<file_extent> take_ending_at(std::uint64_t end) noexcept;

 private:
  using entry = std::atomic<file_extent>;  ///< Unused if its count is 0.
  static_assert(entry::is_always_lock_free);

  entry* insert(file_extent added) noexcept;

  template <class Predicate>
  std::optional<file_extent> take_if(Predicate matches) noexcept;

  std::atomic<std::uint64_t> used_;  ///< The later entries have never been.
  std::array<entry, 4096> entries_;
};

}  // namespace ferry::detail
