#include "global/contents.hpp"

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
