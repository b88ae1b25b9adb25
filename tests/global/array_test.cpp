#include "global/contents.hpp"

#include <numeric>

namespace {

using layouts::contents_of;
using support::message_of;

TEST(global_arrays, are_zeroed_and_dealt_out_as_their_layout_says) {
  const std::vector<ferry::target> all = ferry::targets();
  const auto owners_of = [](const ferry::global_span<int>& array) {
    std::string owners;
    for (std::size_t i = 0; i < array.size(); ++i) owners += std::to_string(array.owner(i).id());
    return owners;
  };
  EXPECT_EQ(contents_of(ferry::global_array<int>(all, 8)), std::vector(8, 0));
  EXPECT_EQ(owners_of(ferry::global_array<int>(all, 8)), "11122233");
  EXPECT_EQ(owners_of(ferry::global_array<int>(all, 2)), "12");
  EXPECT_EQ(owners_of(ferry::global_array<int>(all, 9, {.block = 2})), "112233112");
  EXPECT_EQ((ferry::global_array<int, 2>(all, {4, 6}, {.grid = {1, 0}}).owner({0, 5})), support::c());
}

TEST(global_arrays, give_each_element_by_get_gather_local_and_a_strided_slice) {
  layouts::for_seeds(8, [](layouts::chooser& choose, auto rank) {
    const auto extents = choose.extents<rank>();
    const auto array = layouts::counting_array(choose, extents);
    const auto part = choose.slices(extents, extents)[0];
    const auto sliced = layouts::slice_of(array, part);
    std::vector<long> expected;
    std::vector<layouts::indices<rank>> all;
    for (const std::size_t position : layouts::positions_of(part, extents)) {
      all.push_back(layouts::index_at(all.size(), part.counts));
      expected.push_back(static_cast<long>(position) + 1);
    }
    EXPECT_EQ(contents_of(sliced), expected);
    EXPECT_EQ(sliced.gather(all), expected);
    EXPECT_TRUE(all.empty() || sliced.get(all.back()) == expected.back());

    const auto count_right_ones = [](ferry::global_span<const long, decltype(rank)::value> whole) {
      layouts::indices<whole.rank()> own_extents{whole.local().size()};
      if constexpr (whole.rank() > 1) {
        for (std::size_t i = 0; i < whole.rank(); ++i) own_extents[i] = whole.local().extent(i);
      }
      std::size_t position = 0;
      return std::count_if(whole.local().begin(), whole.local().end(), [&](long value) {
        return value == whole.get(whole.global_index(layouts::index_at(position++, own_extents)));
      });
    };
    EXPECT_EQ(ferry::reduce(ferry::targets(), std::plus<>{}, count_right_ones, array), array.size());
  });
}

TEST(global_arrays, copy_between_slices_of_any_layouts_even_of_one_array) {
  layouts::for_seeds(12, [](layouts::chooser& choose, auto rank) {
    const auto extents = choose.extents<rank>();
    const auto source = layouts::counting_array(choose, extents);
    const auto other = layouts::counting_array(choose, extents);
    const auto& destination = choose.up_to(2) == 0 ? source : other;
    const auto [from, to] = choose.slices(extents, extents);
    std::vector<long> expected = layouts::counting(source.size());
    const std::vector<std::size_t> read = layouts::positions_of(from, extents);
    const std::vector<std::size_t> written = layouts::positions_of(to, extents);
    for (std::size_t k = 0; k < read.size(); ++k) expected[written[k]] = static_cast<long>(read[k]) + 1;
    ferry::copy_async(layouts::slice_of(source, from), layouts::slice_of(destination, to)).get();
    EXPECT_EQ(contents_of(destination), expected);
  });
}

TEST(global_arrays, redistribute_more_than_fits_in_a_message) {
  const ferry::global_array<long, 2> rows(ferry::targets(), {700, 900});
  const ferry::global_array<long, 2> cyclic({support::c(), support::a()}, {700, 900}, {.grid = {1, 0}, .block = 7});
  ferry::copy(layouts::counting(rows.size()), rows);
  ferry::copy(rows, cyclic);
  EXPECT_TRUE(contents_of(cyclic) == layouts::counting(rows.size()));
}

TEST(global_arrays, lose_no_atomic_update) {
  const ferry::global_array<long> counts(ferry::targets(), 50, {.block = 1});
  const ferry::global_array<double> sums(ferry::targets(), 1);
  const auto update = [](ferry::global_span<long> to_count, ferry::global_span<double> to_sum) {
    for (std::size_t i = 0; i < 20'000; ++i) to_count.add(i % 50, 1);
    for (std::size_t i = 0; i < 50; ++i) {
      to_sum.fetch_add(0, 0.5);
      long seen = 0;
      while (!to_count.compare_exchange(i, seen, seen + 1)) {
      }
    }
  };
  ferry::broadcast(ferry::targets(), update, ferry::global_span<long>(counts), ferry::global_span<double>(sums));
  EXPECT_EQ(contents_of(counts), std::vector<long>(50, 1203));
  EXPECT_EQ(sums.get(0), 75);
}

TEST(global_arrays, have_the_operations_of_std_atomic) {
  const ferry::global_array<std::int8_t> small(ferry::targets(), 3);
  small.put(2, -4);
  const std::vector<int> seen{small.fetch_max(2, 6), small.fetch_min(2, -3), small.exchange(2, 12),
                              small.fetch_and(2, 6), small.fetch_or(2, 3),   small.fetch_xor(2, 5),
                              small.get(2)};
  EXPECT_EQ(seen, (std::vector{-4, 6, -3, 12, 4, 7, 2}));
  EXPECT_EQ(small.get(1), 0);

  const ferry::global_array<std::array<double, 5>> records(ferry::targets(), 4);
  records.put(3, {1, 2, 3, 4, 5});
  EXPECT_EQ(records.get(3)[4], 5);
}

TEST(global_arrays, need_no_help_from_an_owner_that_computes) {
  const support::busy_target busy(support::a());
  const ferry::global_array<long> array({support::a()}, 100'000);
  const ferry::global_array<long> copied({support::a(), support::b()}, 100'000);
  ferry::copy(layouts::counting(array.size()), array);
  EXPECT_EQ(ferry::call(support::b(), [](ferry::global_span<long> g) { return g.fetch_add(7, 10); }, array), 8);
  ferry::copy(array, copied);
  EXPECT_EQ(copied.get(7), 18);
}

TEST(global_arrays, show_a_put_to_the_call_and_the_atomic_that_follow_it) {
  const ferry::global_array<long> array(ferry::targets(), 3);
  const auto read_own = [](ferry::global_span<const long> g) { return g.local()[0]; };
  const auto read_after_the_flag = [](ferry::global_span<const long> g, long round) {
    while (g.get(1) != round) std::this_thread::yield();
    return g.get(0);
  };
  for (long round = 1; round <= 10; ++round) {
    array.put(2, round);
    EXPECT_EQ(ferry::call(support::c(), read_own, array), round);
    auto seen = ferry::async(support::c(), read_after_the_flag, array, round);
    array.put(0, -round);
    array.exchange(1, round);
    EXPECT_EQ(seen.get(), -round);
  }
}

TEST(global_arrays, outlive_their_handle_while_a_call_uses_them_and_are_stale_afterwards) {
  auto array = std::make_optional<ferry::global_array<long>>(ferry::targets(), 3);
  const ferry::global_span<long> span = *array;
  span.put(2, 5);
  const auto read_later = [](ferry::global_span<long> g) {
    std::this_thread::sleep_for(std::chrono::milliseconds(30));
    return g.get(2);
  };
  auto read = ferry::async(support::a(), read_later, *array);
  array.reset();
  EXPECT_EQ(read.get(), 5);
  ferry::broadcast(ferry::targets(), [] {});
  EXPECT_CONTAINS(message_of([&] { (void)span.get(2); }), "has been freed");
}

TEST(global_arrays, stay_the_owners_when_they_are_moved_into_a_span) {
  const auto outlive = []() -> ferry::global_span<long> { return ferry::global_array<long>(ferry::targets(), 10); };
  const ferry::global_span<long> stale = outlive();
  ferry::broadcast(ferry::targets(), [] {});
  EXPECT_CONTAINS(message_of([&] { (void)stale.get(2); }), "has been freed");
}

TEST(global_arrays, name_each_misuse) {
  const std::vector<ferry::target> all = ferry::targets();
  using matrix = ferry::global_array<int, 2>;
  const matrix array(all, {4, 5});
  std::vector<int> too_few(19);
  EXPECT_CONTAINS(message_of([&] { array.put({4, -1}, 0); }), "index {4, -1} is out of range: there are {4, 5}");
  EXPECT_CONTAINS(message_of([&] { (void)array.slice({0, 0}, {3, 1}, {2, 1}); }), "in steps of {2, 1} is out of range");
  EXPECT_CONTAINS(message_of([&] { ferry::copy(array, too_few); }), "19");
  EXPECT_CONTAINS(message_of([&] { ferry::copy(array, matrix(all, {5, 4})); }), "extents of a copy differ");
  EXPECT_CONTAINS(message_of([&] { matrix(all, {4, 5}, {.grid = {2, 0}}); }), "does not fit 3 targets");
  EXPECT_CONTAINS(message_of([&] { matrix(all, {4, 5}, {.block = 2, .halo = 1}); }), "block-cyclic and has a halo");
  EXPECT_CONTAINS(message_of([&] { matrix(all, {-4, 5}); }), "negative");
  EXPECT_CONTAINS(message_of([&] { matrix(all, {1 << 24, 1 << 24}); }), "cannot allocate");
  EXPECT_CONTAINS(message_of([&] { matrix({}, {4, 5}); }), "at least one target");
  EXPECT_CONTAINS(message_of([&] { matrix({all[0], all[0]}, {4, 5}); }), "listed twice");
}

TEST(global_arrays, free_their_own_elements_though_their_span_was_assigned_to) {
  const ferry::global_array<int> kept(ferry::targets(), 8);
  ferry::global_span<int> of_dropped;
  {
    ferry::global_array<int> dropped(ferry::targets(), 2);
    of_dropped = std::exchange(static_cast<ferry::global_span<int>&>(dropped), kept);
  }
  EXPECT_EQ(kept.get(0), 0);
  EXPECT_THROW(static_cast<void>(of_dropped.get(0)), ferry::error);
}

}  // namespace
