#include "memory/range_index.hpp"

#include <gtest/gtest.h>

#include <random>
#include <set>
#include <vector>

namespace range_index_test {
namespace {

using ferry::detail::range_index;
using ferry::detail::region;

TEST(range_index, finds_what_a_search_of_all_ranges_finds) {
  struct known_range {
    int name;
    std::uint64_t group;
    region where;
    range_index<int>::place place;
  };
  std::mt19937 random(16);
  const auto random_region = [&random] {
    const std::uint64_t longest = std::uint64_t{1} << (random() % 9);
    return region{{}, random() % 500, 1 + random() % longest};
  };
  range_index<int> index;
  std::vector<known_range> known;
  for (int name = 0; name < 2000; ++name) {
    const std::uint64_t group = random() % 3;
    const region added = random_region();
    known.push_back({name, group, added, index.insert(group, added, name)});
    if (known.size() > 100) {
      std::swap(known[random() % known.size()], known.back());
      index.erase(known.back().place);
      known.pop_back();
    }
    const region sought = random_region();
    std::multiset<int> expected;
    for (const known_range& each : known) {
      const bool overlaps =
          each.where.offset < sought.offset + sought.size && sought.offset < each.where.offset + each.where.size;
      if (each.group == group && overlaps) expected.insert(each.name);
    }
    std::multiset<int> found;
    index.find_overlap(group, sought, [&found](int each) {
      found.insert(each);
      return false;
    });
    ASSERT_EQ(found, expected);
  }
}

}  // namespace
}  // namespace range_index_test
