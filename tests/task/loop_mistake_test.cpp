// Wrong loops get an error that names the mistake, on one target as on many.
#include "task/loop_support.hpp"
#include "task/random_graphs.hpp"

#include <string>

namespace loop_test {

/// Each kernel here is wrong at this index alone.
constexpr size_t culprit = 17'003;

/// Runs `loop(graph)` on one target and on all. Each of `parts` must be in the error of the future that it returns.
template <class Loop>
void expect_mistake(std::initializer_list<const char*> parts, Loop loop) {
  for (const auto& targets : {std::vector{loop_targets().front()}, loop_targets()}) {
    SCOPED_TRACE(testing::Message() << "on " << targets.size() << " targets");
    ferry::graph graph(targets);
    const std::string message = message_of([&] { loop(graph).get(); });
    for (const char* part : parts) EXPECT_CONTAINS(message, part);
    EXPECT_EQ(sum_of(graph, graph.array("later", numbers(many, 1))).get(), many);
    EXPECT_NO_THROW(graph.wait());
  }
}

ferry::array<number> density(ferry::graph& graph) { return graph.array("density", counting(many, 1)); }
ferry::array<number> result(ferry::graph& graph) { return graph.array<number>("result", many); }
ferry::array<number> own_places(ferry::graph& graph) { return graph.array("places", counting(many)); }

FERRY_KERNEL inline void read_astray(size_t i, view<const number> from, view<number> to, size_t place) {
  to[i] = from[i == culprit ? place : i];
}

FERRY_KERNEL inline void write_astray(size_t i, view<number> to, size_t place) { to[i == culprit ? place : i] += 1; }

FERRY_KERNEL inline void add_astray(size_t i, accumulator<number> to, size_t place) {
  to(i == culprit ? place : i) += 1;
}

TEST_F(graph_loops, a_read_beside_the_own_element_is_named) {
  expect_mistake({"read_astray", "density", "17003", "around(density, 1)"}, [](ferry::graph& graph) {
    return graph.parallel_for(many, fn<read_astray>, density(graph), result(graph), culprit - 1);
  });
}

TEST_F(graph_loops, a_read_beyond_the_width_is_named) {
  expect_mistake({"read_astray", "density", "17003", "around(density, 3)"}, [](ferry::graph& graph) {
    return graph.parallel_for(many, fn<read_astray>, around(density(graph), 2), result(graph), culprit + 3);
  });
}

TEST_F(graph_loops, a_read_outside_the_array_is_named_whatever_the_footprint) {
  for (const size_t place : {many, size_t{1} << 40U, ~size_t{0}}) {
    expect_mistake({"read_astray", "density", "17003", "outside"}, [place](ferry::graph& graph) {
      return graph.parallel_for(many, fn<read_astray>, whole(density(graph)), result(graph), place);
    });
  }
}

TEST_F(graph_loops, a_read_outside_a_slice_is_named_though_it_is_in_the_array) {
  expect_mistake({"read_astray", "density", "17003", "outside"}, [](ferry::graph& graph) {
    const auto first = density(graph).slice(0, culprit + 1);
    return graph.parallel_for(culprit + 1, fn<read_astray>, around(first, 1), result(graph), culprit + 1);
  });
}

FERRY_KERNEL inline void read_next_in_ring(size_t i, view<const number> from, view<number> to) {
  to[i] = from[(i + 1) % many];
}

TEST_F(graph_loops, a_read_that_wraps_needs_periodic) {
  expect_mistake({"read_next_in_ring", "density", "23999", "periodic"}, [](ferry::graph& graph) {
    return graph.parallel_for(many, fn<read_next_in_ring>, around(density(graph), 1), result(graph));
  });
}

FERRY_KERNEL inline number read_below(size_t i, size_t j, view<const number, 2> from) {
  return from(i == 101 && j == 57 ? i + 1 : i, j);
}

TEST_F(graph_loops, each_dimension_has_its_own_width) {
  expect_mistake({"read_below", "plate", "101, 57", "around(plate, "}, [](ferry::graph& graph) {
    const auto plate = graph.array<number>("plate", side, side);
    return graph.parallel_reduce({side, side}, 0, std::plus<>{}, fn<read_below>, around(plate, {0, 5}));
  });
}

FERRY_KERNEL inline void read_aside(size_t i, size_t j, view<const number, 2> from, view<number, 2> to, size_t at_i,
                                    size_t at_j, int down, int right) {
  const bool strays = i == at_i && j == at_j;
  to(i, j) = strays ? from(i + static_cast<size_t>(down), j + static_cast<size_t>(right)) : from(i, j);
}

TEST_F(graph_loops, a_halo_ends_at_its_width_and_at_each_side_of_its_array) {
  const auto expect = [](size_t i, size_t j, int down, int right, const char* text) {
    expect_mistake({text}, [=](ferry::graph& graph) {
      const auto plate = graph.array<number>("plate", 10, 10);
      return graph.parallel_for({10, 10}, fn<read_aside>, around(plate, 2), graph.array<number>(10, 10), i, j, down,
                                right);
    });
  };
  expect(5, 1, 0, -2, "plate(5, -1), outside plate[");
  expect(5, 8, 0, 2, "plate(5, 10), outside plate[");
  expect(1, 5, -2, 0, "plate(-1, 5), outside plate[");
  expect(8, 5, 2, 0, "plate(10, 5), outside plate[");
  expect(5, 1, 0, 3, "plate(5, 4), outside its footprint");
  expect(5, 5, 0, -3, "plate(5, 2), outside its footprint");
  expect(5, 5, -3, 0, "plate(2, 5), outside its footprint");
}

TEST_F(graph_loops, a_read_of_what_only_another_index_names_is_named) {
  expect_mistake({"read_astray", "density", "17003", "through"}, [](ferry::graph& graph) {
    return graph.parallel_for(many, fn<read_astray>, through(density(graph), own_places(graph)), result(graph), 5);
  });
  expect_mistake({"read_astray", "density", "17003", "through"}, [](ferry::graph& graph) {
    const auto named = through(density(graph), own_places(graph));
    return graph.parallel_for(many, fn<read_astray>, named, result(graph), culprit + 1);
  });
}

TEST_F(graph_loops, an_entry_of_minus_one_that_the_kernel_follows_is_named) {
  expect_mistake({"gather_element", "density", "17003", "outside"}, [](ferry::graph& graph) {
    const auto places = own_places(graph);
    graph.write(places.slice(culprit, 1), {-1});
    return graph.parallel_for(many, fn<gather_element>, places, through(density(graph), places), result(graph));
  });
}

TEST_F(graph_loops, a_read_of_the_next_row_of_a_matrix_is_named) {
  expect_mistake({"read_astray", "density", "17003", "between"}, [](ferry::graph& graph) {
    const auto rows = between(density(graph), graph.array("starts", counting(many + 1)));
    return graph.parallel_for(many, fn<read_astray>, rows, result(graph), culprit + 1);
  });
}

TEST_F(graph_loops, a_read_outside_a_covering_is_named) {
  for (const size_t place : {size_t{5}, culprit + 1}) {
    expect_mistake({"read_astray", "density", "17003", "covering"}, [place](ferry::graph& graph) {
      const auto same = covering(density(graph), [](range<1> indices) { return indices; });
      return graph.parallel_for(many, fn<read_astray>, same, result(graph), place);
    });
  }
}

TEST_F(graph_loops, a_read_outside_each_member_of_a_union_is_named) {
  const char* const spelled = "ferry::union_of(ferry::around(density, 1), ferry::through(density, places), density)";
  expect_mistake({"read_astray", "density[17005]", "17003", spelled}, [](ferry::graph& graph) {
    const auto from = density(graph);
    const auto near = ferry::union_of(around(from, 1), through(from, own_places(graph)), from);
    return graph.parallel_for(many, fn<read_astray>, near, result(graph), culprit + 2);
  });
}

FERRY_KERNEL inline void read_long_row(size_t i, view<const number, 2> places, view<const number> from,
                                       view<number> to) {
  for (size_t k = places.extent(1); k-- != 0;) to[i] += from[places(i, k)];
  if (i == 7) to[i] += from[from.size() - 1];
}

TEST_F(graph_loops, an_index_may_read_thousands_of_its_entries_in_any_order_and_none_of_the_one_before) {
  constexpr size_t width = many / 8;
  expect_mistake({"index 7 of", "density[23999]", "through"}, [](ferry::graph& graph) {
    numbers order = shuffled(many);
    std::iter_swap(std::ranges::find(order, number{many - 1}), order.begin() + 7 * width - 1);
    const auto places = graph.array<number>("places", 8, width);
    graph.write(places, order);
    return graph.parallel_for(8, fn<read_long_row>, places, through(density(graph), places), result(graph));
  });
}

FERRY_KERNEL inline void follow_new_place(size_t i, view<number> places, view<const number> from, view<number> to) {
  if (i == culprit) places[i] = 5;
  to[i] = from[places[i]];
}

TEST_F(graph_loops, an_entry_that_the_kernel_has_just_written_allows_nothing) {
  expect_mistake({"follow_new_place", "density[5]", "17003", "through"}, [](ferry::graph& graph) {
    const auto places = own_places(graph);
    return graph.parallel_for(many, fn<follow_new_place>, places, through(density(graph), places), result(graph));
  });
}

TEST_F(graph_loops, a_write_beside_the_own_element_is_named_with_around_too) {
  expect_mistake({"write_astray", "density", "17003"}, [](ferry::graph& graph) {
    return graph.parallel_for(culprit + 1, fn<write_astray>, density(graph), culprit + 1);
  });
  expect_mistake({"write_astray", "density", "17003"}, [](ferry::graph& graph) {
    return graph.parallel_for(culprit + 1, fn<write_astray>, around(density(graph), 1), culprit + 1);
  });
}

TEST_F(graph_loops, an_addition_outside_the_footprint_is_named) {
  expect_mistake({"add_astray", "density", "17003", "through"}, [](ferry::graph& graph) {
    return graph.parallel_for(many, fn<add_astray>, through(density(graph), own_places(graph)), 5);
  });
  expect_mistake({"add_astray", "density", "17003", "outside"}, [](ferry::graph& graph) {
    return graph.parallel_for(many, fn<add_astray>, whole(density(graph)), many);
  });
}

FERRY_KERNEL inline void skip_one(size_t i, view<double> to) {
  if (i != culprit) to[i] = 1;
}

FERRY_KERNEL inline void add_to_one(size_t i, view<double> to) { to[i] = i == culprit ? to[i] + 1 : 1; }

TEST_F(graph_loops, an_element_of_out_that_is_left_or_read_is_named) {
  expect_mistake({"skip_one", "heat", "17003", "out"}, [](ferry::graph& graph) {
    return graph.parallel_for(many, fn<skip_one>, out(graph.array<double>("heat", many)));
  });
  expect_mistake({"add_to_one", "heat", "17003", "out"}, [](ferry::graph& graph) {
    return graph.parallel_for(many, fn<add_to_one>, out(graph.array<double>("heat", many)));
  });
}

FERRY_KERNEL inline void follow_neighbour(size_t i, view<number> values, size_t at) {
  values[i] = values[i == at ? i - 1 : i] + 100;
}

TEST_F(graph_loops, an_index_that_reads_what_its_neighbour_writes_is_named) {
  expect_mistake({"follow_neighbour", "density", "17003", "17002"}, [](ferry::graph& graph) {
    return graph.parallel_for(many, fn<follow_neighbour>, around(density(graph), 1), culprit);
  });
}

FERRY_KERNEL inline void follow_last(size_t i, view<number> values) { values[i] = values[i == 0 ? many - 1 : i] + 100; }

TEST_F(graph_loops, a_dependence_between_the_first_part_and_the_last_is_named) {
  expect_mistake({"follow_last", "density", "23999"}, [](ferry::graph& graph) {
    return graph.parallel_for(many, fn<follow_last>, around(density(graph), 1, ferry::periodic));
  });
}

FERRY_KERNEL inline void scatter_index(size_t i, view<const number> places, view<number> to) {
  to[places[i]] = -static_cast<number>(i) - 1;
}

TEST_F(graph_loops, two_indices_that_write_one_element_are_named_in_one_part_or_in_two) {
  for (const number other : {17'001, 1'234}) {
    const std::string other_index = std::to_string(other);
    expect_mistake({"scatter_index", "density", other_index.c_str(), "17003", "accumulator"}, [&](ferry::graph& graph) {
      const auto places = own_places(graph);
      graph.write(places.slice(culprit, 1), {other});
      return graph.parallel_for(many, fn<scatter_index>, places, through(density(graph), places));
    });
  }
}

TEST_F(graph_loops, a_dependence_through_two_arguments_of_one_array_is_named) {
  expect_mistake({"gather_element", "density"}, [](ferry::graph& graph) {
    const auto values = density(graph);
    const auto places = own_places(graph);
    graph.write(places.slice(culprit, 1), {5});
    graph.write(places.slice(5, 1), {6});
    return graph.parallel_for(many, fn<gather_element>, places, through(values, places), values);
  });
  expect_mistake({"gather_element", "density[5]", "depend"}, [](ferry::graph& graph) {
    const auto values = density(graph);
    const auto places = own_places(graph);
    graph.write(places.slice(culprit, 1), {5});
    graph.write(places.slice(5, 1), {6});
    return graph.parallel_for(many, fn<gather_element>, places, ferry::union_of(values, through(values, places)),
                              values);
  });
  expect_mistake({"copy_element", "density"}, [](ferry::graph& graph) {
    const auto values = density(graph);
    return graph.parallel_for(many - 1, fn<copy_element>, values.slice(0, many - 1), values.slice(1, many - 1));
  });
}

TEST_F(graph_loops, the_first_run_after_an_index_array_has_changed_is_checked) {
  expect_mistake({"scatter_index", "density", "17003"}, [](ferry::graph& graph) {
    const auto values = density(graph);
    const auto places = own_places(graph);
    for (int step = 0; step < 4; ++step) graph.parallel_for(many, fn<scatter_index>, places, through(values, places));
    graph.borrow(places)[culprit] = 5;
    return graph.parallel_for(many, fn<scatter_index>, places, through(values, places));
  });
}

TEST_F(graph_loops, a_wrong_loop_is_wrong_each_time_and_poisons_what_it_writes) {
  ferry::graph graph(loop_targets());
  const auto from = density(graph);
  const auto to = result(graph);
  std::vector<ferry::future<void>> runs(4);
  for (auto& each : runs) each = graph.parallel_for(many, fn<read_astray>, from, out(to), 5);
  for (auto& each : runs) EXPECT_CONTAINS(message_of([&] { each.get(); }), "read_astray");
  EXPECT_CONTAINS(message_of([&] { graph.read(to); }), "read_astray");
  EXPECT_ELEMENTS(graph.read(from), counting(many, 1));
  collect_errors(graph);
}

TEST_F(graph_loops, with_all_runs_checked_a_late_stray_access_is_named) {
  const char* const setting = std::getenv("FERRY_CHECK");
  if (setting == nullptr || std::string(setting) != "all") GTEST_SKIP() << "it needs FERRY_CHECK=all";
  expect_mistake({"read_astray", "density", "17003"}, [](ferry::graph& graph) {
    const auto from = density(graph);
    const auto to = result(graph);
    for (int step = 0; step < 10; ++step) graph.parallel_for(many, fn<read_astray>, from, to, culprit);
    return graph.parallel_for(many, fn<read_astray>, from, to, culprit + 1);
  });
}

/// `loop(graph, to)` must throw at the call, and leave `to` as it was.
template <class Loop>
void expect_refusal(std::initializer_list<const char*> parts, Loop loop) {
  ferry::graph graph(loop_targets());
  const auto to = density(graph);
  const std::string message = message_of([&] { loop(graph, to); });
  for (const char* part : parts) EXPECT_CONTAINS(message, part);
  EXPECT_ELEMENTS(graph.read(to), counting(many, 1));
  EXPECT_NO_THROW(graph.wait());
}

using number_array = ferry::array<number>;

TEST_F(graph_loops, indices_beyond_an_array_are_refused) {
  expect_refusal({"add_index", "density"},
                 [](ferry::graph& graph, const number_array& to) { graph.parallel_for(many + 1, fn<add_index>, to); });
  expect_refusal({"copy_element", "too_short"}, [](ferry::graph& graph, const number_array& to) {
    graph.parallel_for(many, fn<copy_element>, graph.array<number>("too_short", many - 1), out(to));
  });
}

TEST_F(graph_loops, a_covering_beyond_its_array_is_refused) {
  expect_refusal({"copy_element", "result[0:24001]", "outside"}, [](ferry::graph& graph, const number_array& to) {
    const auto next = [](range<1> indices) { return range(indices.begin(0), indices.end(0) + 1); };
    graph.parallel_for(many, fn<copy_element>, covering(result(graph), next), to);
  });
}

TEST_F(graph_loops, a_union_of_two_arrays_or_of_two_slices_is_refused) {
  expect_refusal({"union_of", "result[0:24000] and places[0:24000]"}, [](ferry::graph& graph, const number_array& to) {
    graph.parallel_for(many, fn<copy_element>, ferry::union_of(result(graph), own_places(graph)), to);
  });
  expect_refusal({"union_of", "result[0:10] and result[1:11]"}, [](ferry::graph& graph, const number_array& to) {
    const auto from = result(graph);
    graph.parallel_for(10, fn<copy_element>, ferry::union_of(from.slice(0, 10), from.slice(1, 10)), to);
  });
}

TEST_F(graph_loops, an_index_array_of_the_wrong_shape_is_refused) {
  expect_refusal({"copy_element", "places"}, [](ferry::graph& graph, const number_array& to) {
    graph.parallel_for(many, fn<copy_element>, through(result(graph), own_places(graph).slice(0, many - 1)), to);
  });
  expect_refusal({"copy_element", "places"}, [](ferry::graph& graph, const number_array& to) {
    graph.parallel_for(many, fn<copy_element>, between(result(graph), own_places(graph)), to);
  });
}

TEST_F(graph_loops, starts_that_fall_or_leave_their_array_are_named) {
  for (const number start : {3, -1, 30'000}) {
    SCOPED_TRACE(start);
    expect_mistake({"starts"}, [start](ferry::graph& graph) {
      const auto starts = graph.array("starts", counting(many + 1));
      graph.write(starts.slice(many, 1), {start});
      return graph.parallel_for(many, fn<copy_element>, between(density(graph), starts), result(graph));
    });
  }
}

TEST_F(graph_loops, arrays_and_reductions_of_another_graph_or_of_none_are_refused) {
  ferry::graph other(loop_targets());
  const number_array foreign = own_places(other);
  expect_refusal({"another graph"}, [&](ferry::graph& graph, const number_array& to) {
    graph.parallel_for(many, fn<copy_element>, foreign, to);
  });
  expect_refusal({"another graph"}, [&](ferry::graph& graph, const number_array& to) {
    graph.parallel_for(many, fn<copy_element>, through(result(graph), foreign), to);
  });
  expect_refusal({"default-constructed"}, [](ferry::graph& graph, const number_array& to) {
    graph.parallel_for(many, fn<copy_element>, number_array(), to);
  });

  const auto first_element = [] FERRY_KERNEL(size_t i, view<const number> from) { return from[i]; };
  ferry::future<number> of_other = other.parallel_reduce(1, 0, std::plus<>{}, first_element, foreign);
  ferry::future<number> of_a_call = ferry::async(a(), [] { return 1; });
  for (const ferry::future<number>* value : {&of_other, &of_a_call}) {
    expect_refusal({"parallel_reduce"}, [value](ferry::graph& graph, const number_array& to) {
      graph.parallel_for(many, fn<set_element>, to, *value);
    });
  }
  EXPECT_EQ(of_other.get() + of_a_call.get(), 1);
  expect_refusal({"already consumed"}, [&](ferry::graph& graph, const number_array& to) {
    graph.parallel_for(many, fn<set_element>, to, of_other);
  });
}

TEST_F(graph_loops, an_array_cannot_be_both_an_accumulator_and_a_view) {
  expect_refusal({"count_key", "density", "accumulator"}, [](ferry::graph& graph, const number_array& to) {
    graph.parallel_for(many, fn<count_key>, to, whole(to));
  });
}

TEST_F(graph_loops, a_borrowed_array_is_refused_until_it_is_given_back) {
  expect_refusal({"density", "borrow"}, [](ferry::graph& graph, const number_array& to) {
    const auto lent = graph.borrow(to);
    graph.parallel_for(many, fn<add_index>, to);
  });
  expect_refusal({"density", "borrow"}, [](ferry::graph& graph, const number_array& to) {
    const auto lent = graph.borrow(to);
    graph.parallel_for(many, fn<copy_element>, through(result(graph), to), result(graph));
  });
  expect_refusal({"density", "borrow"}, [](ferry::graph& graph, const number_array& to) {
    const auto lent = graph.borrow(to);
    graph.submit(read_span, ferry::in(to));
  });
}

}  // namespace loop_test
