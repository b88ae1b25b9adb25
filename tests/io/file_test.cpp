#include "global/contents.hpp"

#include <numeric>

namespace {

using layouts::contents_of;
using support::message_of;

class files : public testing::Test {
 protected:
  files() { std::filesystem::create_directories(folder); }
  ~files() override { std::filesystem::remove_all(folder); }

  [[nodiscard]] long count_entries() const { return std::distance(std::filesystem::directory_iterator(folder), {}); }

  const std::string folder = testing::TempDir() + "ferry-files-" + std::to_string(getpid());
  const std::string path = folder + "/a.npy";
};

TEST_F(files, hold_any_slice_and_load_in_any_layout) {
  layouts::for_seeds(4, [this](layouts::chooser& choose, auto rank) {
    const auto extents = choose.extents<rank>();
    const auto array = layouts::counting_array(choose, extents);
    const auto sliced = layouts::slice_of(array, choose.slices(extents, extents)[0]);
    ferry::save(path, sliced);
    const auto loaded = ferry::load<long, rank>(path, choose.some_of(ferry::targets()), choose.layout<rank>());
    EXPECT_EQ(contents_of(loaded), contents_of(sliced));
    EXPECT_EQ(loaded.extent(rank - 1), sliced.extent(rank - 1));
  });
  EXPECT_EQ(count_entries(), 1);
}

TEST_F(files, are_saved_as_the_array_was_while_the_targets_compute_and_in_order) {
  const ferry::global_array<long, 2> array(ferry::targets(), {301, 700}, {.halo = 1});
  const support::busy_target busy(support::b());
  std::vector<ferry::future<void>> saves;
  for (const long first : {1, 2, 3}) {
    ferry::copy(layouts::counting(array.size(), first), array);
    saves.push_back(ferry::save_async(path, array));
    array.put({300, 699}, 0);
  }
  EXPECT_TRUE(contents_of(ferry::load<long, 2>(path, ferry::targets())) == layouts::counting(array.size(), 3));
  ferry::when_all(saves).get();
}

TEST_F(files, take_saves_from_several_processes_in_turn) {
  const ferry::global_array<long> array(ferry::targets(), 50'000);
  ferry::copy(layouts::counting(array.size()), array);
  const auto save = [](const std::string& to, ferry::global_span<long> g) { ferry::save(to, g); };
  ferry::broadcast(ferry::targets(), save, path, ferry::global_span<long>(array));
  EXPECT_TRUE(contents_of(ferry::load<long>(path, {support::c()})) == layouts::counting(array.size()));
  EXPECT_EQ(count_entries(), 1);
}

TEST_F(files, keep_their_link_and_their_permissions_whatever_their_name) {
  const std::string real = folder + "/nfs:r\xc3\xa9sultat $1 " + std::string(180, 'x');
  const ferry::global_array<bool> array(ferry::targets(), 2);
  std::filesystem::create_symlink(real, path);
  ferry::save(path, array);
  std::filesystem::permissions(real, std::filesystem::perms(0640));
  array.put(1, true);
  ferry::save(path, array);
  EXPECT_TRUE(std::filesystem::is_symlink(path));
  EXPECT_EQ(std::filesystem::status(real).permissions(), std::filesystem::perms(0640));
  EXPECT_TRUE(ferry::load<bool>(real, ferry::targets()).get(1));
}

void count_from(long first, std::span<long> values) { std::iota(values.begin(), values.end(), first); }

TEST_F(files, hold_a_slice_of_a_graphs_array_as_its_earlier_tasks_leave_it) {
  ferry::graph graph;
  const auto array = graph.array<long>(5, 90, 200);
  graph.submit(count_from, 7, ferry::out(array));
  const auto sliced = array.slice({1, 2, 3}, {4, 80, 150});
  ferry::save(path, sliced);

  ferry::graph other({support::b(), support::c()});
  const auto loaded = other.load<long, 3>(path);
  EXPECT_EQ(loaded.extent(1), 80U);
  EXPECT_TRUE(other.read(loaded) == graph.read(sliced));
  EXPECT_TRUE(contents_of(ferry::load<long, 3>(path, ferry::targets())) == graph.read(sliced));
}

TEST_F(files, are_saved_as_a_graphs_array_was_even_if_the_graph_ends_first) {
  ferry::future<void> saved;
  ferry::array<long> array;
  {
    ferry::graph graph;
    array = graph.array<long>(50'000);
    graph.submit(count_from, 1, ferry::out(array));
    saved = ferry::save_async(path, array);
    graph.submit(count_from, 2, ferry::out(array));
  }
  saved.get();
  EXPECT_TRUE(contents_of(ferry::load<long>(path, ferry::targets())) == layouts::counting(50'000, 1));
  EXPECT_CONTAINS(message_of([&] { ferry::save(path, array); }), "after its graph had been destroyed");
  EXPECT_CONTAINS(message_of([&] { ferry::save(path, ferry::array<long>()); }), "default-constructed");
}

TEST_F(files, stay_as_they_were_if_a_graphs_array_is_poisoned) {
  ferry::graph graph;
  const auto array = graph.array<long>(50'000);
  graph.submit(count_from, 1, ferry::out(array));
  ferry::save(path, array);
  graph.submit(count_from, 2, ferry::out(array));
  graph.submit([](std::span<long>) { throw std::domain_error("diverged"); }, ferry::inout(array.slice(40'000, 9'000)));
  EXPECT_CONTAINS(message_of<std::domain_error>([&] { ferry::save(path, array); }), "diverged");
  EXPECT_TRUE(graph.read(graph.load<long>(path)) == layouts::counting(50'000, 1));
  EXPECT_EQ(count_entries(), 1);
  EXPECT_NO_THROW(ferry::save(path, array.slice(0, 40'000)));
  EXPECT_NO_THROW(graph.wait());
}

FERRY_KERNEL inline void add_position(std::size_t i, std::size_t j, ferry::view<long, 2> values) {
  values(i, j) += static_cast<long>(i * values.extent(1) + j);
}

TEST_F(files, follow_a_graphs_loops_and_feed_them) {
  constexpr std::size_t side = 300;
  ferry::graph graph;
  const auto array = graph.array<long>(side, side);
  graph.parallel_for({side, side}, ferry::fn<add_position>, array);
  ferry::save(path, array);
  const auto loaded = graph.load<long, 2>(path);
  graph.parallel_for({side, side}, ferry::fn<add_position>, loaded);
  std::vector<long> expected = layouts::counting(side * side, 0);
  for (long& each : expected) each *= 2;
  EXPECT_TRUE(graph.read(loaded) == expected);

  const auto borrowed = graph.borrow(array);
  EXPECT_CONTAINS(message_of([&] { ferry::save(path, array); }), "borrow");
}

TEST_F(files, serve_a_graph_that_a_target_owns_and_tasks_that_use_files_themselves) {
  const auto run_there = [](const std::string& to) {
    ferry::graph graph({ferry::this_target()});
    const auto save_three = [](const std::string& name) {
      ferry::save(name, ferry::global_array<long>(ferry::targets(), 3));
    };
    graph.submit(save_three, to);
    const auto loaded = graph.load<long>(to);
    ferry::save(to, loaded.slice(0, 2));
    return loaded.size();
  };
  EXPECT_EQ(ferry::call(support::a(), run_there, path), 3U);
  EXPECT_EQ(ferry::load<long>(path, ferry::targets()).size(), 2U);
}

TEST_F(files, name_the_file_and_the_cause_of_a_failure) {
  const ferry::global_array<double, 2> array(ferry::targets(), {2, 3});
  const auto load = [](const std::string& from) {
    return message_of([&] { ferry::load<double, 2>(from, ferry::targets()); });
  };
  EXPECT_CONTAINS(load(path), "cannot load '" + path + "': No such file");
  EXPECT_CONTAINS(load(folder), "is a folder");
  EXPECT_CONTAINS(message_of([&] { ferry::save("/dev/null", array); }), "a pipe or a device");
  EXPECT_CONTAINS(message_of([&] { ferry::save_async(folder + "/no/a.npy", array).get(); }), "No such file");
  EXPECT_CONTAINS(message_of([&] { ferry::save(folder + "/a.h5", array); }), "Name one after the path");
  ferry::save(path, array);
  EXPECT_CONTAINS(message_of([&] { ferry::load<int, 2>(path, ferry::targets()); }),
                  "float64, not int32. Use load<double>");
  EXPECT_CONTAINS(message_of([&] { ferry::load<double>(path, ferry::targets()); }), "(2, 3), so its rank is 2, not 1");
  std::filesystem::resize_file(path, 128 + 47);
  EXPECT_CONTAINS(load(path), "truncated: the shape (2, 3) needs 48 bytes, and 47 are there");
}

}  // namespace
