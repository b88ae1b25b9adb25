// Which bytes of a block of memory a copy reads or writes, and the copy itself on the CPU.
#pragma once

#include "base/strided_bytes.hpp"

#include <array>
#include <cstdint>
#include <utility>
#include <vector>

namespace ferry::detail {

/// An item of `width` bytes for each combination of one place on each axis, at `offset` plus the sum of those places.
/// With no axes it is a plain range. Its packed form is the items one after another, the last axis running fastest.
///
/// The sides of a copy have one *shape*: the same width and counts, and runs of the same counts where both have runs.
struct strided_layout {
  static constexpr std::size_t max_rank = 6;

  /// Its places are 0, `pitch`, 2 * `pitch` and so on, unless it has runs.
  struct axis {
    std::uint64_t count = 1;
    std::uint64_t pitch = 0;
  };

  /// `count` places, from `start` on and a pitch apart. A block-cyclic axis has several, as has a list of indices.
  struct run {
    std::uint64_t start;
    std::uint64_t count;
  };

  // These add an innermost axis.
  void add_axis(std::uint64_t count, std::uint64_t pitch) { axes.at(rank++) = {count, pitch}; }
  void add_axis(std::vector<run> places, std::uint64_t pitch);

  [[nodiscard]] std::span<const run> runs_along(std::size_t along) const noexcept {
    return along < runs.size() ? runs[along] : std::span<const run>();
  }

  /// The bytes of its items.
  [[nodiscard]] std::size_t size() const noexcept {
    std::size_t bytes = width;
    for (std::size_t along = 0; along < rank; ++along) bytes *= axes[along].count;
    return bytes;
  }

  /// The size of a block that holds it. It is the largest number if there is none, or the layout is malformed.
  [[nodiscard]] std::uint64_t end() const noexcept;

  /// Whether it is its own packed form, but for the offset.
  [[nodiscard]] bool is_dense() const noexcept;
  [[nodiscard]] bool has_shape_of(const strided_layout& other) const noexcept;
  [[nodiscard]] strided_layout packed(std::uint64_t start = 0) const noexcept;

  /// The places of the first axis, or the bytes of a plain range: how many there are, and some of them.
  [[nodiscard]] std::uint64_t length() const noexcept { return rank != 0 ? axes[0].count : width; }
  [[nodiscard]] strided_layout slice(std::uint64_t first, std::uint64_t count) const;

  void serialize(auto& archive) {
    archive(offset, width, rank);
    rank = std::min(rank, max_rank);
    for (std::size_t along = 0; along < rank; ++along) archive(axes[along]);
    if (rank != 0) archive(runs);
  }

  std::uint64_t offset = 0;
  std::uint64_t width = 0;
  std::size_t rank = 0;
  std::array<axis, max_rank> axes{};
  std::vector<std::vector<run>> runs{};  ///< By axis. Those of the axes that have none are empty or missing.
};

/// The sides must not overlap, unless they are plain ranges.
void copy_strided(const std::byte* from, const strided_layout& source, std::byte* to,
                  const strided_layout& destination) noexcept;

/// The same copy in steps for a device: the source and the destination of each.
std::vector<std::pair<strided_bytes, strided_bytes>> blocks_of_copy(std::byte* from, const strided_layout& source,
                                                                    std::byte* to, const strided_layout& destination);

}  // namespace ferry::detail
