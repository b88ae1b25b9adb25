// Values and callables that would arrive as something else.
#include "support/job.hpp"

#include <array>
#include <cstdint>
#include <functional>
#include <ranges>

namespace value_test {

using namespace support;

struct shape {
  virtual ~shape() = default;
  [[nodiscard]] virtual double area() const { return 1; }
  virtual double operator()(int factor) const { return factor * area(); }
  void serialize(auto& /*archive*/) {}
};

struct square : shape {
  [[nodiscard]] double area() const override { return side * side; }
  void serialize(auto& archive) { archive(side); }

  double side = 3;
};

double area_of(const shape& any) { return any.area(); }
double area_of_copy(shape any) { return any.area(); }  // NOLINT(performance-unnecessary-value-param)
double area_of_square(const square& one) { return one.area(); }

const shape& some_square(int /*which*/) {
  static const square kept;
  return kept;
}

struct floor_plan {
  explicit floor_plan(const shape& outline) : area(outline.area()) {}
  [[nodiscard]] double with(const shape& more) const { return area + more.area(); }
  [[nodiscard]] const shape& outline() const { return some_square(0); }

  double area;
};

template <class Action>
void expect_sliced(Action action) {
  EXPECT_CONTAINS(message_of(action), "a value_test::square is sent through a reference to its base value_test::shape");
}

TEST(slicing, an_argument_that_a_reference_would_keep_whole_is_refused) {
  const square tile;
  const shape& as_base = tile;
  expect_sliced([&] { ferry::call(a(), area_of, as_base); });
  expect_sliced([&] { ferry::post(a(), ferry::fn<area_of>, tile); });
  expect_sliced([&] { ferry::call(a(), area_of, std::cref(as_base)); });
  expect_sliced([&] { ferry::call(a(), [](const auto& any) { return any.area(); }, as_base); });
  expect_sliced([&] { ferry::broadcast(ferry::targets(), area_of, as_base); });
  expect_sliced([&] { ferry::map(ferry::targets(), area_of, std::vector<square>(2)); });
  expect_sliced([&] { ferry::map(ferry::targets(), area_of, std::views::single(std::cref(as_base))); });
  expect_sliced([&] { ferry::graph().submit(area_of, as_base); });
  expect_sliced([&] { ferry::make_remote<floor_plan>(a(), as_base); });
  expect_sliced([&] { ferry::call(ferry::make_remote<floor_plan>(a(), shape()), &floor_plan::with, tile); });
  expect_sliced([&] { ferry::spmd({a()}, [](ferry::team /*team*/, const shape& /*any*/) {}, as_base); });
}

TEST(slicing, a_result_that_is_a_reference_to_a_base_is_refused) {
  expect_sliced([] { ferry::call(a(), some_square, 0); });
  expect_sliced([] { ferry::broadcast(ferry::targets(), some_square, 0); });
  expect_sliced([] { ferry::map(ferry::targets(), some_square, std::vector{0}); });
  expect_sliced([] { ferry::graph().submit(some_square, 0).get(); });
  expect_sliced([] { ferry::call(ferry::make_remote<floor_plan>(a(), shape()), &floor_plan::outline); });
}

TEST(slicing, a_callable_that_is_a_reference_to_a_base_is_refused) {
  const shape& as_base = some_square(0);
  expect_sliced([&] { ferry::call(a(), as_base, 2); });
  expect_sliced([&] { ferry::broadcast(ferry::targets(), as_base, 2); });
  expect_sliced([&] { ferry::map(ferry::targets(), as_base, std::vector{2}); });
  expect_sliced([&] { ferry::graph().submit(as_base, 2); });
  expect_sliced([&] { ferry::on_cpu(as_base); });
}

template <class Derived>
struct measurable {};  // NOLINT(bugprone-crtp-constructor-accessibility)

struct rod : measurable<rod> {
  int length = 4;
};

struct place {
  int x = 5;
};

struct particle : place {
  int mass = 6;
};

TEST(slicing, a_base_that_names_its_derived_class_is_refused) {
  const auto measure = [](const measurable<rod>& /*any*/) {};
  EXPECT_CONTAINS(message_of([&] { ferry::call(a(), measure, rod()); }), "a value_test::rod is sent");
}

TEST(slicing, what_a_local_call_would_give_too_is_sent) {
  const square tile;
  const shape& as_base = tile;
  EXPECT_EQ(ferry::call(a(), area_of_copy, as_base), 1);
  EXPECT_EQ(ferry::map(ferry::targets(), area_of_copy, std::vector<square>(1)), std::vector{1.0});
  EXPECT_EQ(ferry::call(a(), area_of, shape()), 1);
  EXPECT_EQ(ferry::call(a(), area_of_square, tile), 9);
  EXPECT_EQ(ferry::call(a(), [](const auto& any) { return any.area(); }, tile), 9);
  // NOLINTNEXTLINE(performance-unnecessary-value-param): that is the case under test.
  EXPECT_EQ(ferry::broadcast({a()}, [](auto any) { return any.area(); }, tile), std::vector{9.0});
  EXPECT_EQ(ferry::call(ferry::make_remote<floor_plan>(a(), tile), &floor_plan::with, shape()), 10);
  EXPECT_EQ(ferry::call(a(), tile, 2), 18);
  EXPECT_EQ(ferry::call(a(), [](const place& where) { return where.x; }, particle()), 5);
}

template <class T, std::size_t NameSize = 0>
class private_array {
 public:
  constexpr private_array() = default;
  explicit private_array(T first) : items_{first, first} {}
  bool operator()(int /*input*/) const { return items_[0] == items_[1] && name_.size() == NameSize; }

 private:
  std::array<char, NameSize> name_{};
  T items_[2] = {};
};

TEST(captured_arrays, of_numbers_cross_even_if_one_equals_an_address) {
  const auto number = reinterpret_cast<std::uintptr_t>(&some_square(0));
  const std::array<std::uintptr_t, 2> numbers{1, number};
  EXPECT_EQ(ferry::call(a(), [numbers] { return numbers[1]; }), number);
  EXPECT_EQ(ferry::call(a(), [numbers, where = b()] { return where == b() ? numbers[1] : 0; }), number);
  EXPECT_TRUE(ferry::call(a(), private_array<std::uintptr_t>(number), 0));
  EXPECT_TRUE(ferry::call(a(), private_array<long, 8>(5'000'000), 0));
}

#if !defined(__clang__)  // Which refuses them all at compile time.
TEST(captured_arrays, of_pointers_are_refused_where_they_are_private_too) {
  const int number = 0;
  const private_array<const int*> hidden(&number);
  const std::array<std::string_view, 2> words{"one", "two"};
  EXPECT_CONTAINS(message_of([&] { ferry::call(a(), hidden, 0); }), "holds a pointer in an array");
  EXPECT_CONTAINS(message_of([&] { ferry::map({a()}, hidden, std::vector{0}); }), "holds a pointer in an array");
  EXPECT_CONTAINS(message_of([&] { ferry::graph().submit(hidden, 0); }), "holds a pointer in an array");
  const auto first_size = [words] { return words[0].size(); };
  EXPECT_CONTAINS(message_of([&] { ferry::call(a(), first_size); }), "holds a pointer in an array");
  EXPECT_CONTAINS(message_of([&] { ferry::call(a(), [](auto inner) { return inner(); }, first_size); }),
                  "holds a pointer in an array");
  EXPECT_CONTAINS(message_of([&] { ferry::call(a(), private_array<const int*, 8>(&number), 0); }),
                  "holds an address at byte 8");
}
#endif

struct counting_draw {
  int operator()(int /*input*/) const { return ++draws; }

  mutable int draws = 0;
};

TEST(map_state, a_function_that_changes_a_mutable_member_is_refused) {
  EXPECT_CONTAINS(message_of([] { ferry::map(ferry::targets(), counting_draw(), std::vector<int>(50)); }),
                  "value_test::counting_draw, has changed a mutable member");
}

TEST(map_state, one_with_no_state_to_change_or_with_padding_is_not) {
  EXPECT_EQ(ferry::map({a()}, [](int x) mutable { return x + 1; }, std::vector{1}), std::vector{2});
  const auto padded = [small = 'a', large = 0.5](int x) { return small + large * x; };
  EXPECT_EQ(ferry::map({a()}, padded, std::vector{2}), std::vector{98.0});
}

}  // namespace value_test
