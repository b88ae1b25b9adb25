// `parallel_for` and `parallel_reduce` give the same answers on the host's cores, a CPU target and a GPU.
#include "device/devices.hpp"

#include <array>
#include <bit>
#include <limits>
#include <random>

namespace {

using namespace support;

class loops : public needs_kernels {};

using extents = std::array<std::size_t, 3>;

/// Around the sizes of a vector, a warp, a block and a resident kernel's limit.
constexpr std::array<std::size_t, 12> counts{0, 1, 2, 15, 33, 255, 257, 1024, 1025, 4097, 30'011, 200'003};

/// Each index adds its place in row-major order plus one, so a miss, a repeat and a swap all show.
void visit_all(std::size_t rank, extents size, std::span<number> cells) {
  const std::size_t rows = size[1];
  const std::size_t columns = size[2];
  if (rank == 1) {
    ferry::parallel_for(columns, [=] FERRY_KERNEL(std::size_t i) { cells[i] += static_cast<number>(i + 1); });
  } else if (rank == 2) {
    ferry::parallel_for({rows, columns}, [=] FERRY_KERNEL(std::size_t i, std::size_t j) {
      cells[i * columns + j] += static_cast<number>(i * columns + j + 1);
    });
  } else {
    ferry::parallel_for({size[0], rows, columns}, [=] FERRY_KERNEL(std::size_t i, std::size_t j, std::size_t k) {
      const std::size_t place = (i * rows + j) * columns + k;
      cells[place] += static_cast<number>(place + 1);
    });
  }
}

/// Joining two runs of indices is associative, but not commutative. It notes any gap or swap.
struct index_run {
  std::uint64_t first = 0;
  std::uint32_t count = 0;
  bool is_whole = true;
};

struct join_runs {
  FERRY_KERNEL index_run operator()(const index_run& left, const index_run& right) const {
    if (left.count == 0 || right.count == 0) return left.count == 0 ? right : left;
    const bool adjoin = left.first + left.count == right.first;
    return {left.first, left.count + right.count, left.is_whole && right.is_whole && adjoin};
  }
};

index_run join_all(std::size_t rank, extents size) {
  const std::size_t rows = size[1];
  const std::size_t columns = size[2];
  if (rank == 1) {
    return ferry::parallel_reduce(columns, index_run{}, join_runs{},
                                  [] FERRY_KERNEL(std::size_t i) { return index_run{i, 1}; });
  }
  if (rank == 2) {
    return ferry::parallel_reduce(
        {rows, columns}, index_run{}, join_runs{},
        [=] FERRY_KERNEL(std::size_t i, std::size_t j) { return index_run{i * columns + j, 1}; });
  }
  return ferry::parallel_reduce({size[0], rows, columns}, index_run{}, join_runs{},
                                [=] FERRY_KERNEL(std::size_t i, std::size_t j, std::size_t k) {
                                  return index_run{(i * rows + j) * columns + k, 1};
                                });
}

void check_shape(ferry::target where, std::size_t rank, extents size) {
  const std::size_t count = size[0] * size[1] * size[2];
  SCOPED_TRACE(testing::Message() << "target " << where.id() << ": " << size[0] << " x " << size[1] << " x "
                                  << size[2]);
  const ferry::buffer<number> cells(where, count);
  ferry::post(where, visit_all, rank, size, cells);
  EXPECT_TRUE(contents(cells) == counting(count, 1));
  const index_run joined = ferry::call(where, join_all, rank, size);
  EXPECT_TRUE(joined.is_whole && joined.first == 0 && joined.count == count);
}

TEST_F(loops, visit_each_index_once_and_fold_them_in_order) {
  std::mt19937 random(4);
  for (const ferry::target where : places()) {
    for (const std::size_t count : counts) check_shape(where, 1, {1, 1, count});
    for (int round = 0; round < 12; ++round) {
      check_shape(where, 2, {1, random() % 70, random() % 300});
      check_shape(where, 3, {random() % 9, 1 + random() % 20, 1 + random() % 70});
    }
    check_shape(where, 3, {300, 1, 1});
    check_shape(where, 2, {1, 131, 37});
    check_shape(where, 2, {1, 3000, 1});
  }
}

/// More planes than a CUDA grid holds.
TEST_F(loops, cover_a_shape_that_takes_several_grids) {
  constexpr std::size_t planes = 64 * 0xffff + 70;
  const ferry::target where = places().back();
  const ferry::buffer<number> cells(where, planes);
  ferry::post(where, visit_all, 3U, extents{planes, 1, 1}, cells);
  EXPECT_TRUE(contents(cells) == counting(planes, 1));
}

struct summary {
  std::int64_t total;
  number largest;
  number smallest;
  bool all_positive;
  std::uint8_t low_bits;
};

summary summarise(std::span<const number> x) {
  const auto at = [=] FERRY_KERNEL(std::size_t i) { return x[i]; };
  const auto larger = [] FERRY_KERNEL(number one, number other) { return one < other ? other : one; };
  return {ferry::parallel_reduce(x.size(), std::int64_t{0}, std::plus<>{}, at),
          ferry::parallel_reduce(x.size(), std::numeric_limits<number>::min(), ferry::commutative{larger}, at),
          ferry::parallel_reduce(x.size(), std::numeric_limits<number>::max(), ferry::minimum{}, at),
          ferry::parallel_reduce(x.size(), true, std::logical_and<>{},
                                 [=] FERRY_KERNEL(std::size_t i) { return x[i] > 0; }),
          ferry::parallel_reduce(x.size(), std::uint8_t{0}, std::bit_xor<>{},
                                 [=] FERRY_KERNEL(std::size_t i) { return static_cast<std::uint8_t>(x[i]); })};
}

TEST_F(loops, commutative_reductions_match_a_serial_loop) {
  std::mt19937 random(5);
  for (const ferry::target where : places()) {
    for (const std::size_t count : counts) {
      std::vector<number> x(count);
      summary expected{0, std::numeric_limits<number>::min(), std::numeric_limits<number>::max(), true, 0};
      for (number& each : x) {
        each = static_cast<number>(random() % 100'000) - 3;
        expected = {expected.total + each, std::max(expected.largest, each), std::min(expected.smallest, each),
                    expected.all_positive && each > 0, static_cast<std::uint8_t>(expected.low_bits ^ each)};
      }
      const summary found = ferry::call(where, summarise, x);
      EXPECT_EQ(std::tie(found.total, found.largest, found.smallest, found.all_positive, found.low_bits),
                std::tie(expected.total, expected.largest, expected.smallest, expected.all_positive, expected.low_bits))
          << count;
    }
  }
}

/// A function object rather than a lambda.
struct alternating_term {
  FERRY_KERNEL float operator()(std::size_t i) const { return (i % 2 == 0 ? 1.0F : -0.7F) / static_cast<float>(i + 1); }
};

std::uint32_t bits_of_series(std::size_t count) {
  return std::bit_cast<std::uint32_t>(ferry::parallel_reduce(count, 0.0F, std::plus<>{}, alternating_term{}));
}

bool repeats_its_bits(std::size_t count) {
  const std::uint32_t first = bits_of_series(count);
  for (int round = 0; round < 20; ++round) {
    if (bits_of_series(count) != first) return false;
  }
  return true;
}

TEST_F(loops, a_reduction_gives_the_same_bits_every_time) {
  for (const ferry::target where : places()) {
    for (const std::size_t count : {700U, 100'000U}) EXPECT_TRUE(ferry::call(where, repeats_its_bits, count));
  }
}

/// The same for a box inside an array of 6 x 5 x 4 x 5 x 6 x 7, or of as many of its last dimensions as the range has.
struct mark_cell {
  template <class... Indices>
  FERRY_KERNEL index_run operator()(Indices... indices) const {
    constexpr std::size_t sizes[] = {6, 5, 4, 5, 6, 7};
    std::size_t place = 0;
    std::size_t dimension = 6 - sizeof...(Indices);
    ((place = place * sizes[dimension++] + indices), ...);
    cells[place] += static_cast<number>(place + 1);
    return {};
  }

  std::span<number> cells;
};

template <std::size_t Rank>
void mark_twice(const ferry::range<Rank>& indices, std::span<number> cells) {
  ferry::parallel_for(indices, mark_cell{cells});
  ferry::parallel_reduce(indices, index_run{}, join_runs{}, mark_cell{cells});
}

template <std::size_t Rank>
void check_range(ferry::target where, const ferry::range<Rank>& indices) {
  constexpr std::array<std::size_t, 6> sizes{6, 5, 4, 5, 6, 7};
  std::vector<number> expected(6UL * 5 * 4 * 5 * 6 * 7);
  for (std::size_t place = 0; place < expected.size(); ++place) {
    std::size_t rest = place;
    bool is_inside = true;
    for (std::size_t d = Rank; d-- != 0; rest /= sizes[6 - Rank + d]) {
      const std::size_t at = rest % sizes[6 - Rank + d];
      is_inside = is_inside && indices.begin(d) <= at && at < indices.end(d);
    }
    expected[place] = is_inside && rest == 0 ? 2 * static_cast<number>(place + 1) : 0;
  }
  const ferry::buffer<number> cells(where, expected.size());
  ferry::post(where, mark_twice<Rank>, indices, cells);
  EXPECT_TRUE(contents(cells) == expected) << Rank << " dimensions";
}

std::size_t sum_over_five_dimensions() {
  return ferry::parallel_reduce(
      {2, 1U, 3L, 2, 2}, std::size_t{0}, std::plus<>{},
      [] FERRY_KERNEL(std::size_t i, std::size_t, std::size_t k, std::size_t, std::size_t) { return 10 * i + k; });
}

TEST_F(loops, take_ranges_and_up_to_six_dimensions) {
  for (const ferry::target where : places()) {
    check_range(where, ferry::range(2, 6U));
    check_range(where, ferry::range(3, 3));
    check_range(where, ferry::range<2>({1, 2}, {5, 7}));
    check_range(where, ferry::range({1, 0, 3}, {4, 6, 4}));
    check_range<4>(where, ferry::shape(4, 2, 6, 3));
    check_range(where, ferry::range<6>({1, 0, 2, 1, 0, 1}, {6, 4, 4, 5, 5, 7}));
    EXPECT_EQ(ferry::call(where, sum_over_five_dimensions), 144U);
  }
}

TEST_F(loops, an_impossible_shape_is_refused) {
  EXPECT_CONTAINS(message_of([] { ferry::range(5, 4); }), "ends before it begins: it goes from 5 to 4");
  EXPECT_CONTAINS(message_of([] { ferry::range<2>({0, -1}, {3, 3}); }), "begins below 0");
  EXPECT_CONTAINS(message_of([] { ferry::range(1, std::size_t{0} - 1); }), "2^63");
  EXPECT_CONTAINS(message_of([] { ferry::shape(3, -2); }), "an extent of -2");
  EXPECT_CONTAINS(message_of([] { ferry::shape(std::size_t{0} - 1); }), "2^63");
  EXPECT_CONTAINS(message_of([] { ferry::shape(1ULL << 40U, 1ULL << 40U); }), "2^63");
}

}  // namespace
