// Unions of footprints, and footprints whose function follows a global.
#include "task/loop_support.hpp"

namespace loop_test {

using ferry::union_of;

struct neighbourhood {
  view<const number> left;
  view<const number> right;
  view<const number> values;
};

FERRY_KERNEL inline void add_neighbours(size_t i, neighbourhood of, view<number> to) {
  to[i] = of.values[i] + 2 * of.values[of.left[i]] - of.values[of.right[i]];
}

TEST_F(graph_loops, a_union_fills_one_view_with_an_own_element_and_its_neighbours) {
  ferry::graph graph(loop_targets());
  const numbers lefts = shuffled(many, 1);
  const auto left = graph.array("left", lefts);
  const auto right = graph.array<number>("right", many);
  numbers expected = counting(many);
  auto now = graph.array("now", expected);
  auto next = graph.array<number>("next", many);
  for (const unsigned seed : {2U, 3U}) {
    const numbers rights = shuffled(many, seed);
    graph.write(right, rights);
    for (int step = 0; step < 3; ++step) {
      const auto near = union_of(now, through(now, left), through(now, right));
      graph.parallel_for(many, fn<add_neighbours>, ferry::fields(left, right, near), out(next));
      std::swap(now, next);
      const auto at = [&](number place) { return expected[static_cast<size_t>(place)]; };
      expected = tabulated(many, [&](size_t i) { return expected[i] + 2 * at(lefts[i]) - at(rights[i]); });
    }
  }
  EXPECT_ELEMENTS(graph.read(now), expected);
}

FERRY_KERNEL inline void add_far_ones(size_t i, view<const number> from, view<number> to) {
  to[i] = from[(i + 1) % many] + from[many - 1 - i] + from[i / 2];
}

TEST_F(graph_loops, a_union_takes_boxes_of_each_kind_and_other_unions_of_a_slice) {
  ferry::graph graph(loop_targets());
  const auto from = graph.array("from", counting(many + 100)).slice(100, many);
  const auto halves = tabulated(many + 1, [](size_t i) { return static_cast<number>(i / 2); });
  const auto half = graph.array("half", halves);
  const auto to = graph.array<number>("to", many);
  const auto mirrored = [](range<1> at) { return range(many - at.end(0), many - at.begin(0)); };
  const auto boxes = union_of(covering(from, mirrored), around(from, 1, ferry::periodic));
  graph.parallel_for(many, fn<add_far_ones>, union_of(boxes, between(from, half), through(from, half)), out(to));
  EXPECT_ELEMENTS(graph.read(to), tabulated(many, [](size_t i) {
                    return static_cast<number>(300 + (i + 1) % many + many - 1 - i + i / 2);
                  }));
}

size_t global_distance = 0;

FERRY_KERNEL inline void copy_from_afar(size_t i, view<const number> from, view<number> to, size_t distance) {
  to[i] = from[i + distance];
}

TEST_F(graph_loops, a_repeated_loop_follows_a_global_that_shifts_its_covering) {
  ferry::graph graph(loop_targets());
  const auto from = graph.array<number>("from", 2 * many);
  const auto to = graph.array<number>("to", many);
  const auto shifted = [](range<1> at) { return range(at.begin(0) + global_distance, at.end(0) + global_distance); };
  for (const size_t distance : {size_t{0}, size_t{0}, many, size_t{1}, many, size_t{0}}) {
    ferry::broadcast(ferry::all_targets(), [](size_t value) { global_distance = value; }, distance);
    global_distance = distance;
    graph.parallel_for(2 * many, fn<set_element>, out(from), 0);
    graph.parallel_for(2 * many, fn<add_index>, from);
    graph.parallel_for(many, fn<copy_from_afar>, covering(from, shifted), to, distance);
    EXPECT_ELEMENTS(graph.read(to), counting(many, static_cast<number>(distance)));
    graph.wait();
  }
}

}  // namespace loop_test
