// Seeded layouts and slices, and plain vectors to check them against.
#pragma once

#include <ferry/layout.hpp>

#include <algorithm>
#include <array>
#include <random>
#include <vector>

namespace layouts {

template <std::size_t Rank>
using indices = std::array<std::size_t, Rank>;

template <std::size_t Rank>
struct strided_box {
  indices<Rank> offsets{};
  indices<Rank> counts{};
  indices<Rank> steps{};
};

class chooser {
 public:
  explicit chooser(unsigned seed) : random_(seed) {}

  std::size_t up_to(std::size_t most) { return random_() % (most + 1); }

  /// Some are empty, or smaller than the number of targets.
  template <std::size_t Rank>
  indices<Rank> extents() {
    indices<Rank> chosen{};
    for (std::size_t& extent : chosen) extent = up_to(Rank == 1 ? 40 : 9);
    return chosen;
  }

  template <std::size_t Rank>
  ferry::layout<Rank> layout() {
    ferry::layout<Rank> chosen{.grid = 1};
    chosen.grid[up_to(Rank - 1)] = 0;
    chosen.grid[up_to(Rank - 1)] = 0;
    for (std::size_t i = 0; i < Rank; ++i) {
      (up_to(1) == 0 ? chosen.block[i] : chosen.halo[i]) = up_to(3);
      chosen.periodic[i] = up_to(1) == 0;
    }
    return chosen;
  }

  /// Some of them, in any order.
  template <class T>
  std::vector<T> some_of(std::vector<T> all) {
    std::shuffle(all.begin(), all.end(), random_);
    all.resize(1 + up_to(all.size() - 1));
    return all;
  }

  /// Two of the same counts.
  template <std::size_t Rank>
  std::array<strided_box<Rank>, 2> slices(const indices<Rank>& one, const indices<Rank>& other) {
    std::array<strided_box<Rank>, 2> chosen{};
    for (std::size_t i = 0; i < Rank; ++i) {
      const std::size_t most = std::min(one[i], other[i]);
      const std::size_t count = most - up_to(most * 2 / 3);
      place(chosen[0], i, count, one[i]);
      place(chosen[1], i, count, other[i]);
    }
    return chosen;
  }

 private:
  template <std::size_t Rank>
  void place(strided_box<Rank>& slice, std::size_t i, std::size_t count, std::size_t extent) {
    slice.counts[i] = count;
    slice.steps[i] = count > 1 ? 1 + up_to((extent - 1) / (count - 1) - 1) : 1;
    slice.offsets[i] = count != 0 ? up_to(extent - 1 - (count - 1) * slice.steps[i]) : 0;
  }

  std::mt19937 random_;
};

template <std::size_t Rank>
std::size_t size_of(const indices<Rank>& extents) {
  std::size_t size = 1;
  for (const std::size_t extent : extents) size *= extent;
  return size;
}

/// The index of the element at a position, counted row by row.
template <std::size_t Rank>
indices<Rank> index_at(std::size_t position, const indices<Rank>& extents) {
  indices<Rank> index{};
  for (std::size_t i = Rank; i-- != 0; position /= extents[i]) index[i] = position % extents[i];
  return index;
}

/// Those of a slice's elements within the whole.
template <std::size_t Rank>
std::vector<std::size_t> positions_of(const strided_box<Rank>& slice, const indices<Rank>& extents) {
  std::vector<std::size_t> positions(size_of(slice.counts));
  for (std::size_t k = 0; k < positions.size(); ++k) {
    const indices<Rank> index = index_at(k, slice.counts);
    for (std::size_t i = 0; i < Rank; ++i) {
      positions[k] = positions[k] * extents[i] + slice.offsets[i] + index[i] * slice.steps[i];
    }
  }
  return positions;
}

inline std::vector<long> counting(std::size_t size, long first = 1) {
  std::vector<long> numbers(size);
  for (long& each : numbers) each = first++;
  return numbers;
}

}  // namespace layouts
