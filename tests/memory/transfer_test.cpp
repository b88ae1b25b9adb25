// The transfer engine against a plain loop, between any two places. `TEST_DEVICE` adds two devices to those.
#include "device/devices.hpp"
#include "memory/service.hpp"

#include <algorithm>
#include <cstring>
#include <optional>
#include <random>

namespace {

using namespace support;
using ferry::detail::strided_layout;
using byte_list = std::vector<std::byte>;

/// The counts of the runs on each axis.
using layout_shape = std::vector<std::vector<std::uint64_t>>;

class transfers : public testing::Test {
 protected:
  std::size_t from_to(std::size_t least, std::size_t most) { return least + random_() % (most - least + 1); }

  layout_shape random_shape(std::size_t rank, std::size_t longest_run) {
    layout_shape shape(rank);
    for (std::vector<std::uint64_t>& counts : shape) {
      counts.resize(from_to(0, 3) == 0 ? 2 : 1);
      for (std::uint64_t& count : counts) count = from_to((longest_run + 1) / 2, longest_run);
    }
    return shape;
  }

  /// The axes nest in any order, with or without gaps. No two items overlap.
  strided_layout random_layout(std::size_t width, const layout_shape& shape) {
    std::vector<std::size_t> inner_first(shape.size());
    std::iota(inner_first.rbegin(), inner_first.rend(), 0);
    if (from_to(0, 3) == 0) std::shuffle(inner_first.begin(), inner_first.end(), random_);
    const std::size_t widest_gap = from_to(0, 1);
    std::vector<std::vector<strided_layout::run>> runs(shape.size());
    std::vector<std::uint64_t> pitches(shape.size());
    std::uint64_t extent = width;
    for (const std::size_t along : inner_first) {
      pitches[along] = std::exchange(extent, 0) + from_to(0, 5 * widest_gap);
      for (const std::uint64_t count : shape[along]) {
        runs[along].push_back({extent + from_to(0, 9 * widest_gap), count});
        extent = runs[along].back().start + count * pitches[along];
      }
      if (widest_gap == 0) runs[along] = {{0, extent / pitches[along]}};
    }
    strided_layout made{from_to(0, 20), width};
    for (std::size_t along = 0; along < shape.size(); ++along) made.add_axis(runs[along], pitches[along]);
    return made;
  }

  byte_list random_bytes(std::size_t size) {
    byte_list bytes(size);
    for (std::size_t filled = 0; filled < size; filled += 4099) {  // A prime, so that no pitch hides a wrong place.
      const std::size_t count = std::min<std::size_t>(4099, size - filled);
      if (filled == 0) std::generate_n(bytes.begin(), count, [this] { return static_cast<std::byte>(random_()); });
      if (filled != 0) std::memcpy(&bytes[filled], bytes.data(), count);
    }
    return bytes;
  }

  /// A place that has no target is the caller's own memory.
  void check_transfer(std::optional<ferry::target> from, std::optional<ferry::target> to, std::size_t width,
                      const layout_shape& shape);

 private:
  std::mt19937 random_{17};
};

std::vector<std::uint64_t> offsets_of_items(const strided_layout& layout) {
  std::vector<std::uint64_t> offsets{layout.offset};
  for (std::size_t along = 0; along < layout.rank; ++along) {
    std::vector<strided_layout::run> runs(layout.runs_along(along).begin(), layout.runs_along(along).end());
    if (runs.empty()) runs.push_back({0, layout.axes[along].count});
    for (const std::uint64_t outer : std::exchange(offsets, {})) {
      for (const auto& [start, count] : runs) {
        for (std::size_t i = 0; i < count; ++i) offsets.push_back(outer + start + i * layout.axes[along].pitch);
      }
    }
  }
  return offsets;
}

std::exception_ptr run_transfer(const ferry::detail::transfer_end& from, const ferry::detail::transfer_end& to) {
  using namespace ferry::detail;
  completion moved;
  const auto done = [&moved](const std::exception_ptr& error) {
    moved.error = error;
    moved.complete_locked();
  };
  {
    const runtime_guard lock(runtime_lock);
    service_of<memory_service>().transfers.start({from, to, done});
  }
  moved.wait();
  return moved.error;
}

/// Bytes in a buffer, or else where they are.
struct placed_bytes {
  placed_bytes(std::optional<ferry::target> where, byte_list initial) : bytes(std::move(initial)) {
    if (where) ferry::copy(bytes, buffer.emplace(*where, bytes.size()));
  }

  ferry::detail::transfer_end end_with(const strided_layout& layout) {
    if (!buffer) return ferry::detail::transfer_end::at(bytes.data(), layout);
    return {ferry::detail::endpoint_of(*buffer).where.buffer, layout};
  }

  byte_list bytes;
  std::optional<ferry::buffer<std::byte>> buffer;
};

void transfers::check_transfer(std::optional<ferry::target> from, std::optional<ferry::target> to, std::size_t width,
                               const layout_shape& shape) {
  const strided_layout read = random_layout(width, shape);
  const strided_layout written = random_layout(width, shape);
  placed_bytes source(from, random_bytes(read.end()));
  placed_bytes destination(to, random_bytes(written.end() + 7));

  byte_list expected = destination.bytes;
  const std::vector<std::uint64_t> sources = offsets_of_items(read);
  const std::vector<std::uint64_t> destinations = offsets_of_items(written);
  for (std::size_t i = 0; i < sources.size(); ++i)
    std::memcpy(&expected[destinations[i]], &source.bytes[sources[i]], width);

  ASSERT_FALSE(run_transfer(source.end_with(read), destination.end_with(written)));
  if (to) ferry::copy(*destination.buffer, destination.bytes);
  EXPECT_EQ(std::memcmp(destination.bytes.data(), expected.data(), expected.size()), 0)
      << read.size() << " bytes along " << shape.size() << " axes, from " << (from ? from->id() : -1) << " to "
      << (to ? to->id() : -1);
}

std::vector<std::optional<ferry::target>> transfer_places() {
  std::vector<std::optional<ferry::target>> all{std::nullopt, a(), c()};
  if (tested_kind() != ferry::device::cpu && !ferry::targets(tested_kind()).empty()) {
    all.insert(all.end(), {gpu(), last_gpu()});
  }
  return all;
}

TEST_F(transfers, of_any_rank_give_what_a_plain_loop_gives) {
  for (const auto& from : transfer_places()) {
    for (const auto& to : transfer_places()) {
      for (std::size_t rank = 0; rank <= strided_layout::max_rank; ++rank) {
        check_transfer(from, to, from_to(0, 1) == 0 ? 4U << from_to(0, 2) : from_to(1, 40), random_shape(rank, 2));
      }
    }
  }
}

/// Too long to be copied at once, then to be packed into a message, then to be staged in one piece.
TEST_F(transfers, of_any_size_give_what_a_plain_loop_gives) {
  for (const auto& from : transfer_places()) {
    for (const auto& to : transfer_places()) {
      for (const std::size_t width : {1'000U, 12'000U, 150'000U}) check_transfer(from, to, width, {{3, 2}, {6}});
    }
  }
}

TEST_F(transfers, past_the_end_of_a_buffer_fail_and_leave_the_way_clear) {
  constexpr std::size_t size = 100'000;
  placed_bytes local(std::nullopt, random_bytes(size));
  placed_bytes remote(c(), byte_list(size));
  for (const std::size_t width : {std::size_t{8}, size}) {
    EXPECT_TRUE(run_transfer(local.end_with({0, width}), remote.end_with({size - 4, width})));
    EXPECT_TRUE(run_transfer(remote.end_with({size - 4, width}), local.end_with({0, width})));
  }
  constexpr std::size_t very_long = std::size_t{17} << 20U;
  placed_bytes much(std::nullopt, byte_list(very_long));
  EXPECT_TRUE(run_transfer(much.end_with({0, very_long}), remote.end_with({0, very_long})));
  EXPECT_TRUE(contents(*remote.buffer) == byte_list(size));
  check_transfer(std::nullopt, c(), size, {});
}

}  // namespace
