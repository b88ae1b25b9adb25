// `ferry::fields`, on CPU targets.
#include "support/job.hpp"

#include <array>
#include <functional>
#include <memory>
#include <numeric>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace fields_test {

using namespace support;
using numbers = std::vector<int>;

ferry::buffer<int> buffer_of(ferry::target where, const numbers& values) {
  ferry::buffer<int> made(where, values.size());
  ferry::copy(values, made);
  return made;
}

numbers values_in(ferry::buffer_slice<int> slice) {
  numbers values(slice.size());
  ferry::copy(slice, values);
  return values;
}

int sum_of(std::span<const int> values) { return std::accumulate(values.begin(), values.end(), 0); }

struct motion {
  std::span<int> x;
  std::span<const int> v;
  int steps;
};

void move_on(motion m) {
  for (std::size_t i = 0; i < m.x.size(); ++i) m.x[i] += m.steps * m.v[i];
}

TEST(fields, buffers_slices_local_data_and_values_fill_a_struct) {
  const ferry::buffer<int> x = buffer_of(a(), {0, 0, 0});
  const ferry::buffer<int> v = buffer_of(a(), {1, 2, 3});
  ferry::call(a(), move_on, ferry::fields(x, v, 1));
  ferry::post(a(), ferry::fn<move_on>, ferry::fields(x.slice(1, 2), v.slice(0, 2), short{10}));
  const numbers local{100, 100, 100};
  ferry::async(a(), [](const motion& m) { move_on(m); }, ferry::fields(x, local, 1)).get();
  ferry::call(a(), move_on, ferry::fields(x, numbers{1000, 0, 0}, 2));
  EXPECT_EQ(values_in(x), (numbers{2101, 112, 123}));
}

TEST(fields, spans_beside_the_struct_get_their_own_buffers) {
  const ferry::buffer<int> x = buffer_of(a(), {1, 2, 3, 4});
  const auto digits = [](std::span<const int> first, motion m, std::span<const int> last) {
    return first[0] * 1000 + m.x[0] * 100 + m.v[0] * 10 + last[0];
  };
  EXPECT_EQ(ferry::call(a(), digits, x.slice(0, 1), ferry::fields(x.slice(1, 1), x.slice(2, 1), 0), x.slice(3, 1)),
            1234);
}

TEST(fields, one_that_is_kept_has_copies_of_its_small_values) {
  const ferry::buffer<int> x = buffer_of(a(), {0});
  const ferry::buffer<int> v = buffer_of(a(), {1});
  int steps = 2;
  const auto kept = ferry::fields(x, v, steps);
  steps = 100;
  for (int round = 0; round < 3; ++round) ferry::post(a(), move_on, kept);
  EXPECT_EQ(values_in(x), numbers{6});
}

struct settings {
  std::string name;
  double factor;
  std::unique_ptr<int> extra;
};

TEST(fields, a_struct_with_no_span_is_filled_too) {
  const auto describe = [](const settings& s) {
    return s.name + std::to_string(static_cast<int>(s.factor) + *s.extra);
  };
  EXPECT_EQ(ferry::call(a(), describe, ferry::fields("run ", 2, std::make_unique<int>(3))), "run 5");
  const auto last = [](std::array<long, 2> pair) { return pair[1]; };
  EXPECT_EQ(ferry::broadcast({a(), b()}, last, ferry::fields(1, 2)), (std::vector<long>{2, 2}));
}

struct mixture {
  motion inner;
  std::array<std::span<const int>, 2> columns;
  int weights[2];
  std::string_view label;
  ferry::buffer_slice<int> elsewhere;
};

TEST(fields, structs_and_arrays_nest) {
  const ferry::buffer<int> x = buffer_of(a(), {1, 2});
  const ferry::buffer<int> far = buffer_of(b(), {7});
  const int weights[2] = {10, 100};
  const auto use = [](const mixture& m) {
    move_on(m.inner);
    const int total = m.weights[0] * sum_of(m.columns[0]) + m.weights[1] * sum_of(m.columns[1]);
    return std::string(m.label) + std::to_string(total + values_in(m.elsewhere)[0]);
  };
  const auto inner = ferry::fields(x, numbers{1, 1}, 1);
  EXPECT_EQ(ferry::call(a(), use, ferry::fields(inner, ferry::fields(x, numbers{4}), weights, "is ", far)), "is 457");
}

struct with_fixed_span {
  const int offset;
  std::span<const int, 2> pair;
};

TEST(fields, mistakes_that_only_the_running_program_sees_throw) {
  const ferry::buffer<int> x = buffer_of(a(), {1, 2, 3});
  const auto add = [](with_fixed_span s) { return s.offset + sum_of(s.pair); };
  EXPECT_EQ(ferry::call(a(), add, ferry::fields(10, x.slice(1, 2))), 15);
  EXPECT_CONTAINS(message_of([&] { ferry::call(a(), add, ferry::fields(0, x)); }), "cannot fill a span of 2");
  EXPECT_CONTAINS(message_of([&] { ferry::call(b(), move_on, ferry::fields(x, x, 0)); }), "buffer's target()");
  const auto outlives_its_buffer = [&x] {
    const ferry::buffer<int> gone(a(), 3);
    return ferry::fields(x, gone, 0);
  };
  EXPECT_CONTAINS(message_of([&] { ferry::call(a(), move_on, outlives_its_buffer()); }), "stale");
}

TEST(fields, a_failure_poisons_only_what_the_struct_can_write) {
  const ferry::buffer<int> x = buffer_of(a(), {1});
  const ferry::buffer<int> v = buffer_of(a(), {2});
  const auto give_up = [](motion /*m*/) { throw std::runtime_error("gave up"); };
  EXPECT_THROW(ferry::call(a(), give_up, ferry::fields(x, v, 0)), std::runtime_error);
  EXPECT_EQ(values_in(v), numbers{2});
  EXPECT_THROW(values_in(x), std::runtime_error);
  EXPECT_THROW(ferry::call(a(), move_on, ferry::fields(v, x, 0)), std::runtime_error);
}

TEST(fields, a_copy_follows_a_call_that_writes_a_field) {
  const ferry::buffer<int> x = buffer_of(a(), {1});
  busy_target busy(a());
  ferry::post(a(), move_on, ferry::fields(x, numbers{1}, 1));
  numbers seen(1);
  ferry::future<void> copied = ferry::copy_async(x, seen);
  busy.release();
  copied.get();
  EXPECT_EQ(seen, numbers{2});
}

#define TEN_SPANS(name) name##0, name##1, name##2, name##3, name##4, name##5, name##6, name##7, name##8, name##9

struct domain {
  std::span<int> TEN_SPANS(p), TEN_SPANS(q), TEN_SPANS(r), TEN_SPANS(s), TEN_SPANS(t), TEN_SPANS(u);
};

#undef TEN_SPANS

template <std::size_t... Indices>
auto each_element_of(const ferry::buffer<int>& all, std::index_sequence<Indices...> /*indices*/) {
  return ferry::fields(all.slice(Indices, 1)...);
}

TEST(fields, a_struct_may_have_sixty_spans) {
  const ferry::buffer<int> all(a(), 60);
  const auto mark = [](const domain& d) { d.p0[0] = d.s3[0] = d.u9[0] = 1; };
  ferry::post(a(), mark, each_element_of(all, std::make_index_sequence<60>()));
  numbers expected(60);
  expected[0] = expected[33] = expected[59] = 1;
  EXPECT_EQ(values_in(all), expected);
}

struct setup {
  motion first_move;
  ferry::buffer_slice<int> kept;
  std::string name;
};

class mover {
 public:
  mover(const setup& given, int extra) : kept_(given.kept), name_(given.name + std::to_string(extra)) {
    move_on(given.first_move);
  }

  [[nodiscard]] std::string step(motion m) const {
    move_on(m);
    return name_ + std::to_string(values_in(kept_)[0]);
  }

 private:
  ferry::buffer_slice<int> kept_;
  std::string name_;
};

TEST(fields, they_fill_the_parameters_of_constructors_and_methods) {
  const ferry::buffer<int> x = buffer_of(a(), {0});
  const ferry::buffer<int> far = buffer_of(b(), {7});
  const numbers v{1};
  const auto object = ferry::make_remote<mover>(a(), ferry::fields(ferry::fields(x, v, 5), far, "m"), 1);
  ferry::post(object, ferry::fn<&mover::step>, ferry::fields(x, v, 10));
  EXPECT_EQ(ferry::call(object, &mover::step, ferry::fields(x, v, 100)), "m17");
  EXPECT_EQ(values_in(x), numbers{115});
  const auto on_another_target = ferry::fields(ferry::fields(far, std::span(v), 0), x, "");
  EXPECT_CONTAINS(message_of([&] { ferry::make_remote<mover>(a(), on_another_target, 0); }), "buffer's target()");
}

TEST(fields, they_reach_the_members_of_a_team) {
  struct weighted {
    std::span<const int> values;
    int factor;
  };
  const auto member = [](ferry::team team, weighted w) { return team.rank() + w.factor * sum_of(w.values); };
  EXPECT_EQ(ferry::spmd({a(), b()}, member, ferry::fields(numbers{1, 2}, 10)), (numbers{30, 31}));
}

struct stage {
  motion flat;
  ferry::tile<const int, 2> grid;
  std::span<int> total;
};

int run_stage(const stage& s) {
  move_on(s.flat);
  s.total[0] += s.grid(1, 0);
  return s.flat.steps;
}

TEST(fields, slices_of_a_graphs_arrays_fill_spans_and_tiles) {
  ferry::graph graph;
  const auto x = graph.array<int>(2);
  const auto total = graph.array<int>(1);
  const auto grid = graph.array<int>(2, 2);
  graph.write(grid, numbers{1, 2, 3, 4});
  const auto all = ferry::fields(ferry::fields(inout(x), numbers{1, 2}, 10), in(grid.slice({0, 1}, {2, 1})),
                                 reduction(total, 0, std::plus<>{}));
  graph.submit(run_stage, all);
  EXPECT_EQ(graph.submit(ferry::fn<run_stage>, all).get(), 10);
  graph.submit(move_on, ferry::fields(inout(x.slice(0, 1)), in(total), 100));
  EXPECT_EQ(graph.read(x), (numbers{820, 40}));
}

}  // namespace fields_test
