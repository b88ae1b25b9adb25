// The check that a task writes all of its `out` slices.
#include "task/task_functions.hpp"

#include <complex>
#include <cstdint>
#include <cstring>
#include <random>

namespace graph_test {

/// The error of one task whose `out` slice is the whole of an array, or nothing.
template <class T, class F, class... Arguments>
std::string error_of_writing(std::size_t size, F function, Arguments... arguments) {
  ferry::graph graph;
  try {
    graph.submit(function, out(graph.array<T>("a", size)), arguments...).get();
  } catch (const ferry::error& refusal) {
    return refusal.what();
  }
  return "";
}

template <class T>
void write_all_but(std::span<T> values, std::size_t first, std::size_t end) {
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (i < first || i >= end) values[i] = T(1);
  }
}

TEST(out_slices, an_unwritten_part_is_named_on_every_target_and_poisons_the_slice) {
  for (const ferry::target where : ferry::targets()) {
    ferry::graph graph;
    const auto data = graph.array<double>("a", 120);
    graph.submit({.target = where, .name = "half"}, write_all_but<double>, out(data.slice(10, 100)), 50, 100);
    EXPECT_CONTAINS(message_of([&] { graph.read(data); }),
                    "the task half did not write a[60:110], in its out slice a[10:110]");
    EXPECT_EQ(graph.read(data.slice(0, 10)), std::vector<double>(10));
  }
}

TEST(out_slices, one_element_is_found_unless_it_is_too_small_to_tell_from_chance) {
  EXPECT_CONTAINS(error_of_writing<float>(1000, write_all_but<float>, 0, 1), "write a[0:1],");
  EXPECT_CONTAINS(error_of_writing<int>(1000, write_all_but<int>, 999, 1000), "write a[999:1000],");
  EXPECT_CONTAINS(error_of_writing<long>(1000, write_all_but<long>, 500, 501), "write a[500:501],");
  EXPECT_CONTAINS(error_of_writing<bool>(1000, write_all_but<bool>, 7, 8), "write a[7:8],");
  using complex = std::complex<double>;
  EXPECT_CONTAINS(error_of_writing<complex>(9, write_all_but<complex>, 7, 8), "write a[7:8],");
  EXPECT_CONTAINS(error_of_writing<short>(1000, write_all_but<short>, 7, 10), "write a[7:10],");
  EXPECT_CONTAINS(error_of_writing<char>(1000, write_all_but<char>, 7, 12), "write a[7:12],");
}

TEST(out_slices, a_column_of_a_tile_is_named_as_one) {
  ferry::graph graph;
  const auto matrix = graph.array<double>("m", 8, 8);
  const auto skip_last_column = [](ferry::tile<double, 2> cells) {
    for (std::size_t i = 0; i < cells.extent(0); ++i) {
      for (std::size_t j = 0; j + 1 < cells.extent(1); ++j) cells(i, j) = 1;
    }
  };
  auto task = graph.submit(skip_last_column, out(matrix.slice({2, 1}, {4, 5})));
  EXPECT_CONTAINS(message_of([&] { task.get(); }), "write m[2:6, 5:6], in its out slice m[2:6, 1:6]");
}

TEST(out_slices, a_part_is_named_in_all_dimensions_of_its_array) {
  ferry::graph graph;
  const auto field = graph.array<double>("f", 3, 4, 4, 4, 4);
  const auto skip_a_layer = [](ferry::tile<double, 5> cells) {
    std::size_t position = 0;
    for (double& each : cells) {
      if (position++ / 6 % 3 != 1) each = 1;
    }
  };
  auto task = graph.submit(skip_a_layer, out(field.slice({2, 1, 1, 0, 1}, {1, 2, 3, 2, 3})));
  EXPECT_CONTAINS(message_of([&] { task.get(); }),
                  "write f[2:3, 1:3, 2:3, 0:2, 1:4], in its out slice f[2:3, 1:3, 1:4, 0:2, 1:4]");
}

TEST(out_slices, adding_to_them_is_not_writing_them) {
  const auto add_one = [](auto values) {
    for (auto& each : values) each += 1;
  };
  EXPECT_CONTAINS(error_of_writing<double>(1, add_one), "write a[0:1],");
  EXPECT_CONTAINS(error_of_writing<long>(1, add_one), "write a[0:1],");
  EXPECT_CONTAINS(error_of_writing<int>(16, add_one), "did not write a[");
}

struct alignas(32) padded_record {
  char tag;
  double weight;
  char name[6];
};

TEST(out_slices, a_field_must_be_written_and_padding_need_not) {
  const auto set_fields = [](std::span<padded_record> records, bool with_weight) {
    for (padded_record& each : records) {
      each.tag = 'x';
      each.name[0] = 0;
      if (with_weight) each.weight = 1;
    }
  };
  EXPECT_EQ(error_of_writing<padded_record>(300, set_fields, true), "");
  EXPECT_CONTAINS(error_of_writing<padded_record>(300, set_fields, false),
                  "the field at byte 8 of the elements of a[0:300],");
}

template <class T>
void write_noise(std::span<T> values, unsigned seed) {
  std::mt19937_64 random(seed);
  for (T& each : values) each = static_cast<T>(random());
}

TEST(out_slices, values_that_equal_their_marks_by_chance_are_no_error) {
  for (unsigned seed = 0; seed < 4; ++seed) {
    EXPECT_EQ(error_of_writing<std::uint8_t>(1 << 16, write_noise<std::uint8_t>, seed), "");
    EXPECT_EQ(error_of_writing<std::uint16_t>(1 << 16, write_noise<std::uint16_t>, seed), "");
    EXPECT_EQ(error_of_writing<std::uint32_t>(1 << 16, write_noise<std::uint32_t>, seed), "");
  }
  ferry::graph graph;
  const auto bytes = graph.array<std::uint8_t>(300);
  const auto fill = [](std::span<std::uint8_t> values, int value) { std::memset(values.data(), value, values.size()); };
  for (int value = 0; value < 256; ++value) graph.submit(fill, out(bytes), value);
  EXPECT_NO_THROW(graph.wait());
}

TEST(out_slices, only_the_first_runs_of_a_right_function_are_checked) {
  ferry::graph graph({a()});
  const auto data = graph.array<int>(1);
  const auto replace = [](std::span<int> value) { return std::exchange(value[0], 7); };
  std::vector<ferry::future<int>> found(300);
  for (auto& each : found) each = graph.submit(replace, out(data));
  const numbers before = ferry::when_all(found).get();
  EXPECT_EQ(std::count(before.begin(), before.end(), 7), 300 - 256);
}

TEST(out_slices, a_function_that_has_failed_the_check_stays_checked) {
  ferry::graph graph;
  const auto data = graph.array<int>(1);
  const auto idle = [](std::span<int> /*value*/) {};
  for (int run = 0; run < 300; ++run) ASSERT_THROW(graph.submit(idle, out(data)).get(), ferry::error);
}

}  // namespace graph_test
