#pragma once

#include <cstddef>

namespace ferry::detail {

/// How the indices of one dimension are dealt to the parts along it.
struct axis {
  struct place {
    std::size_t part;
    std::size_t local;  ///< The index within that part.
  };

  static constexpr axis split(std::size_t extent, std::size_t parts, std::size_t block = 0) noexcept {
    return {extent, parts, parts > 1 ? block : 0, extent / parts, extent % parts};
  }

  /// `i` must be below `extent`.
  [[nodiscard]] constexpr place locate(std::size_t i) const noexcept {
    if (parts == 1) return {0, i};
    if (block != 0) return {i / block % parts, i / block / parts * block + i % block};
    const bool is_in_long_part = i < long_parts * (short_count + 1);
    const std::size_t width = short_count + (is_in_long_part ? 1 : 0);
    const std::size_t shifted = i - (is_in_long_part ? 0 : long_parts);
    return {shifted / width, shifted % width};
  }

  [[nodiscard]] constexpr std::size_t global(place where) const noexcept {
    if (block != 0) return (where.local / block * parts + where.part) * block + where.local % block;
    return where.part * short_count + (where.part < long_parts ? where.part : long_parts) + where.local;
  }

  /// How many of the indices below `end` are in `part`.
  [[nodiscard]] constexpr std::size_t count_below(std::size_t end, std::size_t part) const noexcept {
    if (block == 0) return within(end, global({part, 0}), short_count + (part < long_parts ? 1 : 0));
    const std::size_t whole_rounds = end / block / parts;
    return whole_rounds * block + within(end - whole_rounds * block * parts, part * block, block);
  }

  [[nodiscard]] constexpr std::size_t count(std::size_t part) const noexcept { return count_below(extent, part); }

  /// How many indices follow each other in one part, from that at `where` on.
  [[nodiscard]] constexpr std::size_t left_in_block(place where) const noexcept {
    return block != 0 ? block - where.local % block : count(where.part) - where.local;
  }

  std::size_t extent = 1;
  std::size_t parts = 1;
  std::size_t block = 0;        ///< 0 for one block per part.
  std::size_t short_count = 1;  ///< What each part then has at least.
  std::size_t long_parts = 0;   ///< How many have one more.
  std::size_t halo = 0;
  bool periodic = false;

 private:
  /// How many of `count` indices from `first` on are below `end`.
  static constexpr std::size_t within(std::size_t end, std::size_t first, std::size_t count) noexcept {
    if (end <= first) return 0;
    return end - first < count ? end - first : count;
  }
};

}  // namespace ferry::detail
