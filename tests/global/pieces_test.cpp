// The pure parts of global arrays and files, on more targets than a job here has.
#include "global/array/pieces.hpp"
#include "global/random_layouts.hpp"
#include "io/shares.hpp"

#include <gtest/gtest.h>

#include <map>
#include <numeric>

namespace {

using ferry::detail::axis;
using ferry::detail::geometry;
using ferry::detail::point;

geometry random_geometry(layouts::chooser& choose, const point& extents, std::size_t element_size = 8) {
  auto wanted = ferry::detail::array_request::of<long>(choose.layout<3>());
  wanted.element_size = element_size;
  return geometry::plan(wanted, extents, 1 + choose.up_to(11));
}

TEST(axes, deal_each_index_to_one_place_and_find_it_again) {
  for (std::size_t variant = 0; variant < 4000; ++variant) {
    const auto [extent, parts, block] = layouts::index_at<3>(variant, {40, 10, 10});
    const axis along = axis::split(extent, parts + 1, block);
    std::vector<std::size_t> dealt(along.parts);
    for (std::size_t i = 0; i < extent; ++i) {
      const axis::place place = along.locate(i);
      ASSERT_EQ(along.count_below(i, place.part), place.local);
      ASSERT_EQ(place.local, dealt.at(place.part)++);
      ASSERT_EQ(along.global(place), i);
    }
    for (std::size_t part = 0; part < along.parts; ++part) ASSERT_EQ(along.count(part), dealt[part]);
  }
}

/// Where each element of a selection is: its part, and its offset there.
std::vector<std::pair<std::size_t, std::size_t>> places_of(const ferry::detail::selected_elements& side) {
  std::vector<std::pair<std::size_t, std::size_t>> places;
  for (std::size_t k = 0; k < side.chosen.size(); ++k) {
    const point index = layouts::index_at(k, side.chosen.counts);
    point parts{};
    point local{};
    for (std::size_t i = 0; i < 3; ++i) {
      const axis::place place = side.shape.axes[i].locate(side.chosen.index(i, index[i]));
      std::tie(parts[i], local[i]) = std::pair(place.part, place.local);
    }
    const ferry::detail::part_storage storage = side.shape.storage_of(side.shape.part_at(parts));
    places.emplace_back(side.shape.part_at(parts),
                        std::inner_product(local.begin(), local.end(), storage.pitches.begin(), storage.origin));
  }
  return places;
}

std::vector<std::vector<std::byte>> parts_for(const geometry& shape) {
  std::vector<std::vector<std::byte>> parts(shape.part_count());
  for (std::size_t part = 0; part < parts.size(); ++part) parts[part].resize(shape.storage_of(part).size);
  return parts;
}

TEST(pieces, copy_each_element_of_a_slice_between_any_two_layouts) {
  using ferry::detail::matched_run;
  for (unsigned seed = 0; seed < 400; ++seed) {
    layouts::chooser choose(seed);
    const geometry source = random_geometry(choose, choose.extents<3>(), 1);
    const geometry destination = random_geometry(choose, choose.extents<3>(), 1);
    const auto [one, other] = choose.slices(source.extents(), destination.extents());
    const ferry::detail::selected_elements from{source, {one.offsets, one.counts, one.steps}};
    const ferry::detail::selected_elements to{destination, {other.offsets, other.counts, other.steps}};
    auto read = parts_for(source);
    auto written = parts_for(destination);
    auto expected = written;
    const auto from_places = places_of(from);
    const auto to_places = places_of(to);
    for (std::size_t k = 0; k < to_places.size(); ++k) {
      read[from_places[k].first][from_places[k].second] = static_cast<std::byte>(k % 251 + 1);
      expected[to_places[k].first][to_places[k].second] = static_cast<std::byte>(k % 251 + 1);
    }

    const std::size_t most = 1 + choose.up_to(50);
    std::size_t copied = 0;
    const auto copy = [&](const ferry::detail::piece& next) {
      const auto in = layout_of(next.runs, &matched_run::from, source.storage_of(next.from_part), one.steps, 1);
      const auto out = layout_of(next.runs, &matched_run::to, destination.storage_of(next.to_part), other.steps, 1);
      ASSERT_TRUE(in.size() <= most && in.end() <= read[next.from_part].size());
      copy_strided(read[next.from_part].data(), in, written[next.to_part].data(), out);
      copied += in.size();
    };
    for (std::size_t part = 0; part < written.size(); ++part) for_each_piece(from, to, part, most, copy);
    ASSERT_EQ(copied, to_places.size()) << "seed " << seed;
    ASSERT_EQ(written, expected) << "seed " << seed;
  }
}

TEST(shares, cover_a_file_once_with_boxes_that_are_each_one_stretch_of_it) {
  for (unsigned seed = 0; seed < 600; ++seed) {
    layouts::chooser choose(seed);
    const std::size_t element_size = std::size_t{8} << choose.up_to(13);  // So that a box holds few.
    const geometry shape = random_geometry(choose, choose.extents<3>(), element_size);
    const auto slice = choose.slices(shape.extents(), shape.extents())[0];
    const ferry::detail::selected_elements array{
        shape, {slice.offsets, slice.counts, seed % 2 ? slice.steps : point{1, 1, 1}}};
    std::map<std::uint64_t, std::size_t> stretches;
    for (std::size_t part = 0; part < shape.part_count(); ++part) {
      const ferry::detail::file_share share(array, {.is_fortran = seed % 3 == 0}, part);
      for (std::size_t number = 0; number < share.box_count(); ++number) {
        const ferry::detail::box elements = share.box_at(number);
        ASSERT_TRUE(elements.is_contiguous_in(ferry::detail::box::of_extents(share.reordered(slice.counts))))
            << "seed " << seed;
        ASSERT_TRUE(stretches.emplace(share.position_of(elements), elements.size()).second) << "seed " << seed;
      }
    }
    std::uint64_t end = 0;
    for (const auto& [position, size] : stretches) ASSERT_EQ(position, std::exchange(end, end + size));
    ASSERT_EQ(end, array.chosen.size()) << "seed " << seed;
  }
}

}  // namespace
