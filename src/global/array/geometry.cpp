#include "global/array/geometry.hpp"

#include "base/text.hpp"

#include <algorithm>

namespace ferry::detail {
namespace {

/// No address space is larger, and sums of such sizes do not overflow.
constexpr std::size_t max_array_bytes = std::size_t{1} << 57U;

std::vector<std::size_t> prime_factors_descending(std::size_t number) {
  std::vector<std::size_t> factors;
  for (std::size_t factor = 2; number > 1; ++factor) {
    for (; number % factor == 0; number /= factor) factors.push_back(factor);
  }
  std::reverse(factors.begin(), factors.end());
  return factors;
}

/// Each factor that is left to choose splits the dimension whose parts are longest.
point choose_grid(const array_request& wanted, const point& extents, std::size_t part_count) {
  point grid{};
  std::vector<std::size_t> open_axes;
  std::size_t left = part_count;
  bool fits = true;
  for (std::size_t along = 0; along < point_rank; ++along) {
    if (wanted.grid[along] == 0) open_axes.push_back(along);
    grid[along] = std::max<std::size_t>(wanted.grid[along], 1);
    fits = fits && left % grid[along] == 0;
    left /= grid[along];
  }
  if (!fits || (open_axes.empty() && left != 1)) {
    throw make_error("a grid of ", describe_point(wanted.rank, wanted.grid), " does not fit ", part_count,
                     " targets. Make its product their number, or write 0 where ferry may choose");
  }
  const auto has_shorter_parts = [&](std::size_t one, std::size_t other) {
    return extents[one] / grid[one] < extents[other] / grid[other];
  };
  for (const std::size_t factor : prime_factors_descending(left)) {
    grid[*std::max_element(open_axes.begin(), open_axes.end(), has_shorter_parts)] *= factor;
  }
  return grid;
}

void check_size(const array_request& wanted, const point& extents) {
  std::size_t room = max_array_bytes / wanted.element_size;
  for (std::size_t along = 0; along < point_rank; ++along) {
    const bool fits = extents[along] <= room && wanted.halo[along] <= room;
    room = fits ? room / std::max<std::size_t>(extents[along] + 2 * wanted.halo[along], 1) : 0;
  }
  if (room != 0) return;
  const bool has_halo = wanted.halo != point{};
  throw make_error("cannot allocate a global array of ", describe_point(wanted.rank, extents), " elements",
                   has_halo ? " with a halo of " + describe_point(wanted.rank, wanted.halo) : "",
                   ": no machine has that much memory. Check for a negative number");
}

}  // namespace

geometry geometry::plan(const array_request& wanted, const point& extents, std::size_t part_count) {
  check_size(wanted, extents);
  const point grid = choose_grid(wanted, extents, part_count);
  geometry planned{wanted.rank, wanted.element_size, {}};
  for (std::size_t along = 0; along < point_rank; ++along) {
    if (wanted.block[along] != 0 && wanted.halo[along] != 0) {
      throw make_error("dimension ", along + wanted.rank - point_rank,
                       " of a layout is block-cyclic and has a halo. Set its block or its halo to 0");
    }
    if (wanted.block[along] > max_array_bytes) {
      throw make_error("a layout has blocks of ", describe_point(wanted.rank, wanted.block),
                       " elements. Use a positive number, or 0 for one block per target");
    }
    const std::size_t block = std::min(wanted.block[along], extents[along]);
    planned.axes[along] = axis::split(extents[along], grid[along], block);
    planned.axes[along].halo = wanted.halo[along];
    planned.axes[along].periodic = wanted.periodic[along];
  }
  return planned;
}

geometry geometry::undivided(const point& extents, std::size_t element_size) noexcept {
  return {
      point_rank, element_size, {axis::split(extents[0], 1), axis::split(extents[1], 1), axis::split(extents[2], 1)}};
}

point geometry::extents_of(std::size_t part) const noexcept {
  const point place = place_of(part);
  return {axes[0].count(place[0]), axes[1].count(place[1]), axes[2].count(place[2])};
}

part_storage geometry::storage_of(std::size_t part) const noexcept {
  point stored = extents_of(part);
  for (std::size_t along = 0; along < point_rank; ++along) stored[along] += 2 * axes[along].halo;
  part_storage storage{lead, dense_pitches(stored, element_size)};
  storage.size = lead + stored[0] * storage.pitches[0];
  for (std::size_t along = 0; along < point_rank; ++along) storage.origin += axes[along].halo * storage.pitches[along];
  return storage;
}

selection selection_of(const box& elements) noexcept {
  return {{elements[0].begin, elements[1].begin, elements[2].begin},
          {elements.extent(0), elements.extent(1), elements.extent(2)}};
}

point dense_pitches(const point& extents, std::size_t element_size) noexcept {
  return {extents[1] * extents[2] * element_size, extents[2] * element_size, element_size};
}

}  // namespace ferry::detail
