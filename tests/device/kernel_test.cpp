// What a kernel can use, on the host's cores, a CPU target and a GPU.
#include "device/devices.hpp"

#include <algorithm>

namespace kernel_test {

using namespace support;
using std::size_t;

class kernels : public needs_kernels {};

template <class T>
void update_atomically(size_t count, std::span<T> x) {
  ferry::parallel_for(count, [=] FERRY_KERNEL(size_t i) {
    const auto value = static_cast<T>(i * 37 % 1000);
    ferry::atomic_ref(x[0]).fetch_add(2);
    ferry::atomic_ref(x[1]) -= 1;
    ferry::atomic_ref(x[2]).fetch_min(value + 5);
    ferry::atomic_ref(x[3]).fetch_max(value);
    const ferry::atomic_ref counter(x[4]);
    for (T seen = counter; !counter.compare_exchange_weak(seen, seen + 1);) {
    }
  });
}

template <class T>
void check_atomics(ferry::target where) {
  const ferry::buffer<T> x(where, 5);
  ferry::copy(std::vector<T>{0, 30'000, 500, 0, 0}, x);
  ferry::call(where, update_atomically<T>, 20'000, x);
  EXPECT_EQ(contents(x), (std::vector<T>{40'000, 10'000, 5, 999, 20'000}));
}

void take_tickets(std::span<number> tickets, std::span<number> next) {
  ferry::parallel_for(tickets.size(), [=] FERRY_KERNEL(size_t i) {
    tickets[i] = ferry::atomic_ref(next[0])++;
    ferry::atomic_ref(next[1]) |= 1 << (i % 8);
  });
}

TEST_F(kernels, lose_no_atomic_update) {
  for (const ferry::target where : places()) {
    check_atomics<std::uint64_t>(where);
    check_atomics<float>(where);
    check_atomics<double>(where);
    const ferry::buffer<number> tickets(where, 5000);
    const ferry::buffer<number> next(where, 2);
    ferry::call(where, take_tickets, tickets, next);
    std::vector<number> taken = contents(tickets);
    std::sort(taken.begin(), taken.end());
    EXPECT_TRUE(taken == counting(5000));
    EXPECT_EQ(contents(next), (std::vector<number>{5000, 255}));
  }
}

/// Each step's scratch is dropped, and taken again, while its kernels may still be queued.
void reverse_often(int times, std::span<number> x) {
  for (int step = 0; step < times; ++step) {
    const ferry::scratch<number> room(x.size() + static_cast<size_t>(step));
    const std::span<number> reversed = room.span();
    ferry::parallel_for(x.size(), [=] FERRY_KERNEL(size_t i) { reversed[x.size() - 1 - i] = x[i]; });
    ferry::parallel_for(x.size(), [=] FERRY_KERNEL(size_t i) { x[i] = reversed[i] + 1; });
  }
}

TEST_F(kernels, scratch_may_be_dropped_while_they_are_queued) {
  for (const ferry::target where : places()) {
    const ferry::buffer<number> x(where, 3000);
    ferry::copy(counting(x.size()), x);
    for (int round = 0; round < 5; ++round) {
      ferry::post(where, reverse_often, 4, x);
      EXPECT_TRUE(contents(ferry::buffer<number>(where, x.size())) == std::vector<number>(x.size()));
    }
    EXPECT_TRUE(contents(x) == counting(x.size(), 20));
  }
}

size_t size_of_moved_scratch(long long count) {
  ferry::scratch<double> first(count);
  ferry::scratch<double> second;
  second = std::move(first);
  return second.span().size();
}

TEST_F(kernels, impossible_scratch_is_refused) {
  for (const ferry::target where : places()) {
    EXPECT_EQ(ferry::call(where, size_of_moved_scratch, 0), 0U);
    EXPECT_CONTAINS(message_of([=] { ferry::call(where, size_of_moved_scratch, -1); }), "of -1 elements");
    EXPECT_CONTAINS(message_of([=] { ferry::call(where, size_of_moved_scratch, 1LL << 44); }), "scratch memory");
    EXPECT_EQ(ferry::call(where, size_of_moved_scratch, 7), 7U);
  }
}

struct digits {
  std::uint64_t value = 0;
  std::uint64_t scale = 1;
};

/// Associative, and not commutative.
struct append_digits {
  FERRY_KERNEL digits operator()(digits left, digits right) const {
    return {left.value * right.scale + right.value, left.scale * right.scale};
  }
};

FERRY_INLINE number mirrored(std::span<const number> row, size_t j) { return row[row.size() - 1 - j]; }

/// Reverses each row and takes off its sum. `hashes` get the new rows as numbers in base 3.
void centre_rows(size_t width, std::span<number> matrix, std::span<std::uint64_t> hashes) {
  const size_t bytes = 3 + width * sizeof(number);
  ferry::parallel_groups({.count = hashes.size(), .scratch_bytes = bytes}, [=] FERRY_KERNEL(ferry::group group) {
    const std::span<char> odd = group.scratch<char>(3);
    const std::span<number> copy = group.scratch<number>(width);
    const std::span<number> row = matrix.subspan(group.index() * width, width);
    group.once([&] { odd[2] = 3; });
    group.for_each(width, [&](size_t j) { copy[j] = row[j]; });
    const number sum = group.reduce(width, 0, std::plus<>{}, [&](size_t j) { return copy[j]; });
    group.for_each(width, [&](size_t j) { row[j] = mirrored(copy, j) - sum; });
    const digits all = group.reduce(width, digits{}, append_digits{}, [&](size_t j) {
      return digits{static_cast<std::uint64_t>(row[j]), static_cast<std::uint64_t>(odd[2])};
    });
    group.once([&] { hashes[group.index()] += all.value; });
  });
}

TEST_F(kernels, groups_share_scratch_and_results_across_their_barriers) {
  for (const ferry::target where : places()) {
    for (const auto& [rows, width] : {std::pair<size_t, size_t>{0, 4}, {3, 0}, {1, 1}, {70, 5}, {3, 2500}}) {
      std::vector<number> expected = counting(rows * width);
      const ferry::buffer<number> matrix(where, expected.size());
      const ferry::buffer<std::uint64_t> hashes(where, rows);
      ferry::copy(expected, matrix);
      ferry::call(where, centre_rows, width, matrix, hashes);
      std::vector<std::uint64_t> expected_hashes(rows);
      for (size_t i = 0; i < rows; ++i) {
        const std::span<number> row = std::span(expected).subspan(i * width, width);
        const number sum = std::accumulate(row.begin(), row.end(), 0);
        std::reverse(row.begin(), row.end());
        for (number& each : row) expected_hashes[i] = 3 * expected_hashes[i] + static_cast<std::uint64_t>(each -= sum);
      }
      EXPECT_TRUE(contents(matrix) == expected) << rows << " x " << width;
      EXPECT_EQ(contents(hashes), expected_hashes);
    }
  }
}

void take_group_scratch(size_t bytes, size_t doubles) {
  ferry::parallel_groups({.count = 2, .scratch_bytes = bytes}, [=] FERRY_KERNEL(ferry::group group) {
    const std::span<double> room = group.scratch<double>(doubles);
    group.for_each(room.size(), [&](size_t i) { room[i] = 1; });
  });
}

TEST_F(kernels, too_much_group_scratch_is_refused) {
  for (const ferry::target where : places()) {
    EXPECT_CONTAINS(message_of([=] { ferry::call(where, take_group_scratch, 80, 11); }), "scratch_bytes");
    const size_t too_much = where.kind() == ferry::device::cpu ? size_t{1} << 46U : size_t{1} << 20U;
    EXPECT_CONTAINS(message_of([=] { ferry::call(where, take_group_scratch, too_much, 1); }), "scratch memory");
    EXPECT_NO_THROW(ferry::call(where, take_group_scratch, 56'000, 7000));
  }
}

void check_signs(std::span<number> x) {
  ferry::parallel_for(x.size(), [=] FERRY_KERNEL(size_t i) {
    if (x[i] == -1) ferry::fail("minus one", i);
    if (x[i] < -1) ferry::fail("far below zero", i);
  });
  ferry::parallel_for(x.size(), [=] FERRY_KERNEL(size_t i) {
    if (x[i] < 0) ferry::fail("a later kernel", 0);
  });
}

bool catches_failed_sum(std::span<const number> x) {
  try {
    ferry::parallel_reduce(x.size(), 0, std::plus<>{}, [=] FERRY_KERNEL(size_t i) {
      if (x[i] < 0) ferry::fail("negative", i);
      return x[i];
    });
  } catch (const ferry::error&) {
    return true;
  }
  return false;
}

TEST_F(kernels, fail_gives_the_lowest_index_of_the_first_kernel_and_poisons_what_its_call_writes) {
  std::vector<number> values(30'000, 1);
  std::fill(values.begin() + 20'000, values.end(), -1);
  values[12'345] = -2;
  for (const ferry::target where : places()) {
    const ferry::buffer<number> x(where, values.size());
    const ferry::buffer<number> y(where, values.size());
    ferry::copy(values, x);
    ferry::future<void> failing = ferry::async(where, check_signs, x);
    ferry::future<void> following = ferry::async(where, scale_and_add, 0, y, x);
    const std::string message = message_of([&] { failing.get(); });
    EXPECT_CONTAINS(message, "far below zero, at index 12345 of the kernel in check_signs (kernel_test.cpp:");
    EXPECT_EQ(message_of([&] { following.get(); }), message);
    EXPECT_EQ(message_of([&] { contents(y); }), message);

    EXPECT_TRUE(ferry::call(where, catches_failed_sum, values));
    ferry::copy(counting(x.size()), x);
    EXPECT_NO_THROW(ferry::call(where, check_signs, x));
  }
  EXPECT_CONTAINS(message_of([] { ferry::fail("outside", 3); }), "outside, at index 3");
}

TEST_F(kernels, fail_in_a_task_fails_the_tasks_that_need_its_data) {
  const ferry::target where = places().back();
  ferry::graph graph({where});
  const auto x = graph.array<number>("x", 2000);
  const auto y = graph.array<number>("y", 2000);
  graph.write(x, counting(x.size(), -1));
  graph.submit(check_signs, ferry::inout(x));
  graph.submit(scale_and_add, 0, ferry::inout(y), ferry::in(x));
  EXPECT_CONTAINS(message_of([&] { graph.read(y); }), "minus one, at index 0");
  EXPECT_CONTAINS(message_of([&] { graph.read(x); }), "minus one, at index 0");
}

struct draws {
  std::uint32_t bits;
  double uniform;
  double normal;
  ferry::complex<double> root;
};

FERRY_INLINE draws draw(size_t i) {
  ferry::random_stream random(7, i);
  draws made{random(), random.uniform(), random.normal(), {}};
  made.root = sqrt(exp(ferry::complex<double>(made.normal, made.uniform)) / ferry::complex<double>(1, 2));
  return made;
}

void draw_all(std::span<draws> to) {
  ferry::parallel_for(to.size(), [=] FERRY_KERNEL(size_t i) { to[i] = draw(i); });
}

/// It has padding too, which differs from one run of a kernel to the next.
TEST_F(kernels, random_and_complex_numbers_are_those_of_the_host) {
  for (const ferry::target where : places()) {
    const ferry::buffer<draws> made(where, 300);
    ferry::call(where, draw_all, made);
    const std::vector<draws> found = contents(made);
    for (size_t i = 0; i < found.size(); ++i) {
      const draws expected = draw(i);
      EXPECT_TRUE(found[i].bits == expected.bits && found[i].uniform == expected.uniform) << i;
      EXPECT_NEAR(found[i].normal, expected.normal, 1e-12);
      EXPECT_LT(abs(found[i].root - expected.root), 1e-12);
    }
  }
}

}  // namespace kernel_test
