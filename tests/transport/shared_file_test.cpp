#include "transport/shared_file.hpp"

#include <gtest/gtest.h>
#include <sys/stat.h>

#include <atomic>
#include <random>
#include <thread>
#include <vector>

namespace shared_file_test {

using ferry::detail::shared_file;
constexpr std::size_t granule = shared_file::granule;

std::size_t size_of(const shared_file& file) {
  struct stat status{};
  fstat(file.descriptor(), &status);
  return static_cast<std::size_t>(status.st_size);
}

TEST(shared_file, parts_that_grow_one_after_another_take_the_room_of_the_last) {
  const auto file = shared_file::create();
  for (std::size_t size = granule; size <= 200 * granule; size += granule) file->release(file->extend(size), size);
  EXPECT_EQ(size_of(*file), shared_file::huge_page + 200 * granule);
}

TEST(shared_file, more_holes_than_its_table_holds_are_joined_in_the_end) {
  const auto file = shared_file::create();
  std::vector<std::uint64_t> offsets(8400);
  for (std::uint64_t& each : offsets) each = file->extend(granule);
  for (const std::size_t first : {0U, 1U}) {
    for (std::size_t i = first; i < offsets.size(); i += 2) file->release(offsets[i], granule);
  }
  EXPECT_EQ(file->extend(offsets.size() * granule), shared_file::huge_page);
}

TEST(shared_file, parts_that_are_taken_and_released_at_once_never_overlap) {
  const auto file = shared_file::create();
  std::vector<std::atomic<int>> owners(1 << 16);
  const auto churn = [&](int self) {
    std::mt19937 random(static_cast<unsigned>(self));
    for (int round = 0; round < 2000; ++round) {
      const std::size_t count = 1 + random() % 50;
      const std::uint64_t first = file->extend(count * granule) / granule;
      EXPECT_TRUE(count * granule < shared_file::huge_page || first * granule % shared_file::huge_page == 0);
      for (std::size_t i = 0; i < count; ++i) EXPECT_EQ(owners.at(first + i).exchange(self), 0);
      for (std::size_t i = 0; i < count; ++i) EXPECT_EQ(owners.at(first + i).exchange(0), self);
      file->release(first * granule, count * granule);
    }
  };
  std::vector<std::thread> threads;
  for (int self = 1; self <= 4; ++self) threads.emplace_back(churn, self);
  for (std::thread& each : threads) each.join();
  EXPECT_EQ(file->extend(size_of(*file)), shared_file::huge_page);
}

}  // namespace shared_file_test
