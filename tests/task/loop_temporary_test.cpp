// Arrays that are made anew in each step.
#include "task/loop_support.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <filesystem>
#include <set>

namespace loop_test {
namespace {

/// Leaves a spare that is full of that value.
void make_and_drop(ferry::graph& graph, number value = 7) {
  graph.parallel_for(many, fn<set_element>, out(graph.array<number>("temporary", many)), value);
}

long add_up(std::span<const number> all) {
  return ferry::parallel_reduce(all.size(), 0L, std::plus<>{}, [=] FERRY_KERNEL(size_t i) { return all[i]; });
}

}  // namespace

/// It reads an output, which no right kernel does.
FERRY_KERNEL inline long replace_element(size_t i, view<number> to, number value) {
  const number old = to[i];
  to[i] = value;
  return old;
}

TEST_F(graph_loops, a_temporary_that_is_overwritten_gets_the_memory_of_the_last_as_it_is) {
  ferry::graph graph(loop_targets());
  int reused = 0;
  for (number step = 1; step <= 6; ++step) {
    const auto temporary = graph.array<number>("temporary", many);
    const long old = graph.parallel_reduce(many, 0L, std::plus<>{}, fn<replace_element>, out(temporary), step).get();
    reused += step > 1 && old == (step - 1) * long{many} ? 1 : 0;
    EXPECT_EQ(sum_of(graph, temporary).get(), step * long{many});
  }
  EXPECT_GE(reused, 3);  // A check marks the output, and a new cut moves it.
}

inline std::uintptr_t add_and_find(size_t i, size_t j, view<number, 3> to) {
  to(i, j, 2) += 1;
  return i + j == 0 ? reinterpret_cast<std::uintptr_t>(&to(i, j, 0)) : 0;
}

TEST_F(cpu_graph_loops, a_temporary_that_is_added_to_is_zeroed_in_place) {
  ferry::graph graph;
  std::set<std::uintptr_t> addresses;
  for (int step = 0; step < 4; ++step) {
    const auto temporary = graph.array<number>(side, side, 3);
    addresses.insert(
        graph.parallel_reduce({side, side}, std::uintptr_t{0}, ferry::maximum{}, fn<add_and_find>, temporary).get());
    EXPECT_ELEMENTS(graph.read(temporary),
                    tabulated(temporary.size(), [](size_t k) { return static_cast<number>(k % 3 == 2); }));
  }
  EXPECT_EQ(addresses.size(), 1U);
}

TEST_F(graph_loops, a_temporary_is_zero_whatever_uses_it_first) {
  using use = std::function<void(const ferry::array<number>&)>;
  ferry::graph graph(loop_targets());
  const auto ones = graph.array("ones", numbers(many, 1));
  const std::string path =
      std::filesystem::temp_directory_path() / ("ferry_temporary_" + std::to_string(getpid()) + ".npy");
  ferry::graph on_cpus;
  const std::vector<std::pair<long, use>> sums_after_uses{
      {0, [&](const auto& a) { EXPECT_EQ(sum_of(graph, a).get(), 0); }},
      {0, [&](const auto& a) { EXPECT_ELEMENTS(graph.read(a), numbers(many)); }},
      {0, [&](const auto& a) { EXPECT_EQ(graph.borrow(a)[many - 1], 0); }},
      {0, [&](const auto& a) { EXPECT_EQ(graph.submit(add_up, ferry::in(a)).get(), 0); }},
      {0,
       [&](const auto& a) {
         ferry::save(path, a);
         EXPECT_ELEMENTS(on_cpus.read(on_cpus.load<number>(path)), numbers(many));
         std::filesystem::remove(path);
       }},
      {3, [&](const auto& a) { graph.write(a.slice(5, 2), {1, 2}); }},
      {2 * many, [&](const auto& a) { graph.write(a, numbers(many, 2)); }},
      {many, [&](const auto& a) { graph.parallel_for(many, fn<count_key>, ones, through(a, ones)); }},
      {many - 1, [&](const auto& a) { graph.parallel_for(many - 1, fn<set_element>, out(a), 1); }},
      {9, [&](const auto& a) { graph.parallel_for(9, fn<set_element>, out(a.slice(4, 9)), 1); }},
      {0, [&](const auto& a) { graph.parallel_for(many, fn<copy_element>, a, out(a)); }},
      {0, [&](const auto& a) { EXPECT_THROW(graph.write(a, {1}), ferry::error); }},
      {0, [&](const auto& a) { EXPECT_ANY_THROW(graph.parallel_for(many, fn<copy_element>, a.slice(0, 1), out(a))); }},
  };
  for (size_t which = 0; which < sums_after_uses.size(); ++which) {
    SCOPED_TRACE(which);
    make_and_drop(graph);
    if (which % 2 == 0) graph.wait();
    const auto temporary = graph.array<number>("temporary", many);
    sums_after_uses[which].second(temporary);
    EXPECT_EQ(sum_of(graph, temporary).get(), sums_after_uses[which].first);
  }
}

TEST_F(graph_loops, a_temporary_stays_zero_if_the_loop_that_would_overwrite_it_is_refused) {
  ferry::graph graph(loop_targets());
  const auto starts = graph.array("starts", shuffled(many + 1));
  make_and_drop(graph);
  const auto temporary = graph.array<number>("temporary", many);
  EXPECT_THROW(graph.parallel_for(many, fn<copy_element>, between(starts, starts), out(temporary)), ferry::error);
  EXPECT_EQ(sum_of(graph, temporary).get(), 0);
}

FERRY_KERNEL inline void fail_at_five(size_t i, view<number> to) {
  to[i] = 1;
  if (i == 5) ferry::fail("it is five", i);
}

TEST_F(graph_loops, a_temporary_has_none_of_the_poison_of_the_last) {
  ferry::graph graph(loop_targets());
  for (int use = 0; use < 3; ++use) {
    ferry::future<void> failed = graph.parallel_for(many, fn<fail_at_five>, graph.array<number>("temporary", many));
    const auto temporary = graph.array<number>("temporary", many);
    if (use == 0) graph.parallel_for(many, fn<set_element>, out(temporary), 0);
    if (use == 1) graph.parallel_for(many, fn<copy_element>, temporary, temporary);
    EXPECT_ELEMENTS(graph.read(temporary), numbers(many));
    EXPECT_THROW(failed.get(), ferry::error);
  }
  EXPECT_NO_THROW(graph.wait());
}

TEST_F(graph_loops, a_temporary_index_array_names_other_elements_than_the_last) {
  ferry::graph graph(loop_targets());
  const auto from = graph.array("from", counting(many, 1));
  const auto to = graph.array<number>("to", many);
  for (const number place : {5, 20'000, 0, 12'000}) {
    const auto places = graph.array<number>("places", many);
    if (place != 0) graph.parallel_for(many, fn<set_element>, out(places), place);
    graph.parallel_for(many, fn<gather_element>, places, through(from, places), out(to));
    EXPECT_EQ(sum_of(graph, to).get(), (place + 1) * long{many});
  }
}

TEST_F(graph_loops, a_borrowed_temporary_keeps_its_memory_after_its_last_handle) {
  ferry::graph graph(loop_targets());
  const ferry::borrowed<number> lent = [&graph] {
    const auto temporary = graph.array<number>("temporary", many);
    graph.parallel_for(many, fn<set_element>, out(temporary), 3);
    return graph.borrow(temporary);
  }();
  make_and_drop(graph);
  EXPECT_ELEMENTS(graph.read(graph.array<number>("temporary", many)), numbers(many));
  EXPECT_EQ(lent[0] + lent[many - 1], 6);
}

/// The arrays are hardly touched, and so take only addresses. No other test may run beside it.
TEST(full_nodes, spare_temporaries_give_way_to_other_arrays) {
  const auto size = static_cast<size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)) / sizeof(number) / 64;
  ferry::graph graph;
  const auto count_that_fits = [&] {
    std::vector<ferry::array<number>> held;
    const std::string message = message_of([&] {
      while (true) held.push_back(graph.array<number>("other", size));
    });
    EXPECT_CONTAINS(message, "cannot make the array other");
    return held.size();
  };
  const size_t at_first = count_that_fits();
  if (at_first < 24) GTEST_SKIP() << "most of the node's memory is taken";
  for (int step = 0; step < 2; ++step) {
    std::vector<ferry::array<number>> temporaries(5);
    for (auto& each : temporaries) {
      each = graph.array<number>("temporary", size);
      graph.parallel_for(1, fn<add_index>, each);
    }
    temporaries.clear();
    graph.wait();
  }
  EXPECT_GE(count_that_fits() + 2, at_first) << "the five spares are kept";  // Free memory varies a little.

  // A spare that gets new memory needs no room for both.
  graph.parallel_for(1, fn<add_index>, graph.array<number>("temporary", size));
  const auto temporary = graph.array<number>("temporary", size);
  std::vector<ferry::array<number>> rest;
  const auto fill_memory = [&] {
    while (true) rest.push_back(graph.array<number>("other", size));
  };
  EXPECT_THROW(fill_memory(), ferry::error);
  EXPECT_ELEMENTS(graph.read(temporary.slice(0, 2)), numbers(2));
}

TEST_F(cpu_graph_loops, a_large_temporary_takes_memory_only_where_a_loop_touches_it) {
  constexpr size_t size = size_t{1} << 22U;
  const auto page = static_cast<std::uintptr_t>(sysconf(_SC_PAGESIZE));
  ferry::graph graph({ferry::host()});
  for (int step = 0; step < 3; ++step) {
    const auto temporary = graph.array<number>("temporary", size);
    graph.parallel_for(10, fn<add_index>, temporary);
    const ferry::borrowed<number> lent = graph.borrow(temporary);
    EXPECT_EQ(lent[9], 9);
    auto* const middle = reinterpret_cast<std::byte*>(&lent[size / 2]);
    unsigned char has_memory = 1;
    ASSERT_EQ(mincore(middle - reinterpret_cast<std::uintptr_t>(middle) % page, 1, &has_memory), 0);
    EXPECT_EQ(has_memory & 1U, 0U) << step;
  }
}

}  // namespace loop_test
