// The mistakes that an emulated GPU catches, and the right programs that it must not take for them.
#include "device/devices.hpp"

#include <algorithm>
#include <thread>

namespace emulated_test {

using namespace support;
using std::size_t;

class emulated : public needs_device {
 protected:
  /// What it throws with a zeroed buffer. The device must be usable afterwards.
  static std::string error_of(void (*function)(std::span<number>), size_t count = 1000) {
    const ferry::buffer<number> x(gpu(), count);
    const std::string message = message_of([&] { ferry::call(gpu(), function, x); });
    ferry::copy(counting(count), x);
    ferry::call(gpu(), scale_and_add, 1, x, counting(count));
    EXPECT_EQ(contents(x).back(), 2 * static_cast<number>(count - 1));
    return message;
  }

  static std::vector<number> result_of(void (*function)(std::span<number>), size_t count = 1000) {
    const ferry::buffer<number> x(gpu(), count);
    ferry::call(gpu(), function, x);
    return contents(x);
  }
};

void write_outside(std::span<number> x) { x[1] = 1; }

void read_too_early(std::span<number> x) {
  ferry::parallel_for(x.size(), [=](size_t i) { x[i] = 1; });
  if (x[0] != 1) throw std::logic_error("it has not run");
}

void read_from_another_thread(std::span<number> x) {
  std::thread([x] { x[0] += x[1]; }).join();
}

TEST_F(emulated, memory_is_only_for_kernels) {
  const std::string message = error_of(write_outside);
  EXPECT_CONTAINS(message, "write_outside");
  EXPECT_CONTAINS(message, "outside a kernel. On a GPU that crashes. Use the span in parallel_for");
  EXPECT_CONTAINS(error_of(read_too_early), "before the kernel in read_too_early (emulated_test.cpp:");
  EXPECT_CONTAINS(error_of(read_from_another_thread), "outside a kernel");
}

void capture_by_reference(std::span<number> x) {
  const number value = static_cast<number>(x.size());
  ferry::parallel_for(x.size(), [x, &value](size_t i) { x[i] = value; });
}

void capture_container(std::span<number> x) {
  const std::vector<number> table(x.size(), 1);
  ferry::parallel_for(x.size(), [=](size_t i) { x[i] = table[i]; });
}

void carry_an_unused_address(std::span<number> x) {
  const std::vector<number> table(4);
  const std::span<const number> unused = table;
  ferry::parallel_for(x.size(), [=](size_t i) { x[i] += static_cast<number>(unused.size()); });
}

void overrun(std::span<number> x) {
  ferry::parallel_for(1, [=](size_t /*only*/) { x.data()[x.size()] = 1; });
}

TEST_F(emulated, a_kernel_reaches_only_the_memory_of_its_device) {
  EXPECT_CONTAINS(error_of(capture_by_reference), "capture_by_reference (emulated_test.cpp:");
  EXPECT_CONTAINS(error_of(capture_container), "uses host memory that it has captured");
  EXPECT_CONTAINS(error_of(overrun, 1 << 16), "Look for an index out of range");
  EXPECT_EQ(result_of(carry_an_unused_address), std::vector<number>(1000, 4));
}

void running_sum(std::span<number> x) {
  ferry::parallel_for(ferry::range(1, x.size()), [=](size_t i) { x[i] = x[i - 1] + 1; });
}

void count_without_atomics(std::span<number> x) {
  ferry::parallel_for(x.size(), [=](size_t i) { x[i % 2] += 1; });
}

void keep_the_last(std::span<number> x) {
  ferry::parallel_for(x.size(), [=](size_t i) { x[0] = static_cast<number>(i + 1); });
}

void raise_one_flag(std::span<number> x) {
  ferry::parallel_for(x.size(), [=](size_t /*i*/) { x[0] = 1; });
}

/// Up to 64 indices take turns, so that ThreadSanitizer has no race to report.
TEST_F(emulated, indices_must_not_depend_on_each_other) {
  EXPECT_CONTAINS(error_of(running_sum, 60), "running_sum (emulated_test.cpp:");
  for (const auto function : {running_sum, count_without_atomics, keep_the_last}) {
    EXPECT_CONTAINS(error_of(function, 64), "depends on the order of its indices");
  }
  EXPECT_CONTAINS(error_of(keep_the_last, 2), "ferry::atomic_ref");
  EXPECT_EQ(result_of(raise_one_flag, 64).front(), 1);
}

void add_outside_once(std::span<number> x) {
  ferry::parallel_groups({.count = 1}, [=](ferry::group /*group*/) { x[0] += 1; });
}

void sum_into_a_local(std::span<number> x) {
  ferry::parallel_groups({.count = 3}, [=](ferry::group group) {
    number sum = 0;
    group.for_each(10, [&](size_t /*i*/) { ++sum; });
    group.once([&] { x[group.index()] = sum; });
  });
}

void shift_in_a_group(std::span<number> x) {
  ferry::parallel_groups({.count = 1},
                         [=](ferry::group group) { group.for_each(9, [&](size_t i) { x[i + 1] = x[i] + 1; }); });
}

void add_atomically_outside_once(std::span<number> x) {
  ferry::parallel_groups({.count = 2}, [=](ferry::group /*group*/) { ferry::atomic_ref(x[0]) += 1; });
}

void nest_calls_of_a_group(std::span<number> x) {
  ferry::parallel_groups({.count = 1}, [=](ferry::group group) {
    group.for_each(4, [&](size_t i) { x[i] = group.reduce(3, 0, std::plus<>{}, [](size_t) { return 1; }); });
  });
}

TEST_F(emulated, several_threads_run_each_group) {
  EXPECT_CONTAINS(error_of(add_outside_once), "In a group, write only inside for_each and once");
  EXPECT_CONTAINS(error_of(shift_in_a_group), "depends on the order");
  EXPECT_CONTAINS(error_of(add_atomically_outside_once), "adds atomically outside for_each and once");
  EXPECT_CONTAINS(error_of(nest_calls_of_a_group), "calls its group from inside");
#if !defined(__SANITIZE_ADDRESS__)  // It can keep local variables off the stack.
  EXPECT_CONTAINS(error_of(sum_into_a_local), "writes a local variable");
#endif
}

struct alignas(32) best_place {
  double value;
  number place;
};

/// It stores structs that are mostly padding, from the kernel's own variables and from those of a step.
void keep_the_best(std::span<number> x) {
  const ferry::buffer<best_place> found(ferry::this_target(), 20);
  ferry::parallel_groups({.count = 2}, [x, to = found.local()](ferry::group group) {
    const auto at = [](size_t i) { return best_place{static_cast<double>(i * 7 % 9), static_cast<number>(i)}; };
    const auto better = [](best_place a, best_place b) { return b.value > a.value ? b : a; };
    const best_place best = group.reduce(9, at(0), better, at);
    group.for_each(9, [&](size_t i) { to[10 * group.index() + i] = better(at(i), at(i + 1)); });
    group.once([&] {
      to[10 * group.index() + 9] = best;
      x[group.index()] = best.place;
    });
  });
}

TEST_F(emulated, padding_is_no_mistake) { EXPECT_EQ(result_of(keep_the_best, 2), std::vector<number>(2, 5)); }

void scatter_after_a_check(std::span<number> x) {
  ferry::parallel_for(1, [](size_t i) { ferry::fail("a bad index", i); });
  ferry::parallel_for(1, [=](size_t /*only*/) { x.data()[size_t{1} << 28U] = 1; });
}

TEST_F(emulated, kernels_still_run_after_one_has_failed) {
  const std::string message = error_of(scatter_after_a_check);
  EXPECT_CONTAINS(message, "a bad index");
  EXPECT_CONTAINS(message, "would lose a GPU");
}

TEST_F(emulated, dropped_scratch_makes_room_for_a_buffer) {
  const auto replace = [](size_t size) {
    static_cast<void>(ferry::scratch<char>(16 << 20));
    const ferry::buffer<char> first(ferry::this_target(), size / 2);
    return ferry::buffer<char>(ferry::this_target(), size / 2 - (8 << 20)).size();
  };
  EXPECT_NO_THROW(ferry::call(last_gpu(), replace, gpu().info().memory));
}

void add_to_scratch(std::span<number> x) {
  const ferry::scratch<double> room(x.size());
  ferry::parallel_for(x.size(), [sums = room.span()](size_t i) { sums[i] += 1; });
}

void copy_half_written_scratch(std::span<number> x) {
  const ferry::scratch<number> room(x.size());
  ferry::parallel_for(x.size() / 2, [some = room.span()](size_t i) { some[i] = -1; });
  ferry::parallel_for(x.size(), [x, some = room.span()](size_t i) { x[i] = some[i]; });
}

void count_into_scratch(std::span<number> x) {
  const ferry::scratch<number> bins(4);
  ferry::parallel_for(x.size(), [counts = bins.span()](size_t i) { ++ferry::atomic_ref(counts[i % 4]); });
}

void read_group_scratch(std::span<number> x) {
  ferry::parallel_groups({.count = 2, .scratch_bytes = 8}, [=](ferry::group group) {
    const std::span<number> room = group.scratch<number>(2);
    group.once([&] { x[group.index()] = room[1] + 5; });
  });
}

/// Garbage ends each list at once, and with zeros it would never end.
void walk_lists(std::span<number> x) {
  const ferry::scratch<number> room(1);
  ferry::parallel_for(1, [x, next = room.span()](size_t i) {
    for (number at = next[i]; at >= 0; at = static_cast<volatile number&>(next[static_cast<size_t>(at)])) x[i] ^= 1;
  });
}

void sum_one_too_many(std::span<number> x) {
  const ferry::scratch<number> room(11);
  ferry::parallel_for(10, [some = room.span()](size_t i) { some[i] = 1; });
  ferry::parallel_for(11, [x, some = room.span()](size_t i) { x[i] = some[i]; });
  ferry::parallel_reduce(11, 0, std::plus<>{}, [x](size_t i) { return x[i]; });
}

struct alignas(32) padded {
  double weight;
  number count;
};

/// It writes -1, which is what garbage looks like, leaves padding unwritten, and copies garbage that it never uses.
void use_scratch_rightly(std::span<number> x) {
  const ferry::scratch<padded> first(2 * x.size());
  const ferry::scratch<padded> second(first.size());
  const ferry::scratch<number> sent(x.size());
  ferry::copy(std::vector<number>(x.size(), -1), sent.span());
  ferry::parallel_for(x.size(), [to = first.span()](size_t i) {
    to[i].weight = 0;
    to[i].count = -1;
  });
  ferry::parallel_for(first.size(), [from = first.span(), to = second.span()](size_t i) { to[i] = from[i]; });
  ferry::parallel_for(x.size(), [x, from = second.span(), more = sent.span()](size_t i) {
    x[i] = from[i].count + more[i] + static_cast<number>(from[i].weight);
  });
}

TEST_F(emulated, scratch_must_be_written_before_it_is_used) {
  EXPECT_CONTAINS(error_of(add_to_scratch), "add_to_scratch (emulated_test.cpp:");
  for (const auto function : {add_to_scratch, copy_half_written_scratch, count_into_scratch, read_group_scratch,
                              walk_lists, sum_one_too_many}) {
    EXPECT_CONTAINS(error_of(function), "scratch memory that is uninitialised");
  }
  EXPECT_EQ(result_of(use_scratch_rightly), std::vector<number>(1000, -2));
}

void note_order(std::span<number> x) {
  ferry::parallel_for(ferry::range(1, x.size()), [=](size_t i) { x[i] = ++ferry::atomic_ref(x[0]); });
}

void note_threads(std::span<number> x) {
  ferry::parallel_for(x.size(), [=](size_t i) { x[i] = gettid(); });
}

TEST_F(emulated, indices_run_shuffled_on_several_threads) {
  const std::vector<number> turns = result_of(note_order);
  EXPECT_FALSE(std::is_sorted(turns.begin() + 1, turns.end()) || std::is_sorted(turns.rbegin(), turns.rend() - 1));
  for (const size_t count : {2U, 1000U}) {
    const std::vector<number> threads = result_of(note_threads, count);
    EXPECT_GE(std::set(threads.begin(), threads.end()).size(), 2U);
  }
}

}  // namespace emulated_test
