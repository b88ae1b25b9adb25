// Which dropped arrays a graph keeps, and for how long.
#include "task/plan/array_pool.hpp"

#include <gtest/gtest.h>

#include <deque>

namespace spare_array_tests {
namespace {

using namespace ferry::detail;
using records = std::vector<array_record*>;

class spare_array_list : public testing::Test {
 protected:
  static array_pool::description of(std::size_t bytes) { return {"a", {{0, bytes}}, 1}; }

  array_record* make(std::size_t bytes) { return &all.emplace_back(all.size(), "a", of(bytes).whole, 1); }

  bool keep(array_record* array, bool recurs, double now = 0) {
    return spares.keep(*array, of(array->whole.size()), recurs, now);
  }

  std::deque<array_record> all;
  array_pool spares{6400};
};

TEST_F(spare_array_list, hands_out_the_oldest_array_that_is_alike_in_every_way) {
  const records made{make(12), make(12), make(12)};
  for (const std::size_t each : {1U, 0U, 2U}) EXPECT_TRUE(keep(made[each], false));
  EXPECT_EQ(spares.take({"b", {{0, 12}}, 1}), nullptr);
  EXPECT_EQ(spares.take({"a", {{0, 12}}, 2}), nullptr);
  EXPECT_EQ(spares.take({"a", {{0, 12}, {0, 1}}, 1}), nullptr);
  for (array_record* each : made) EXPECT_EQ(spares.take(of(12)), each);
  EXPECT_EQ(spares.take(of(12)), nullptr);
  EXPECT_EQ(spares.bytes(), 0U);
}

TEST_F(spare_array_list, has_a_quarter_of_the_memory_for_arrays_that_recur_and_little_for_others) {
  EXPECT_FALSE(spares.was_dropped(of(800)));
  EXPECT_FALSE(keep(make(800), false));
  EXPECT_TRUE(spares.was_dropped(of(800)));
  EXPECT_TRUE(keep(make(800), true));
  EXPECT_TRUE(keep(make(800), true));
  EXPECT_FALSE(keep(make(1), true));
}

TEST_F(spare_array_list, gives_up_those_that_have_waited_longest) {
  const records made{make(10), make(20), make(30)};
  for (std::size_t each = 0; each < made.size(); ++each) keep(made[each], true, static_cast<double>(each));
  EXPECT_EQ(spares.trim(60, array_pool::longest_wait), records());
  EXPECT_TRUE(spares.is_due(array_pool::longest_wait + 0.5));
  EXPECT_EQ(spares.trim(60, array_pool::longest_wait + 0.5), records{made[0]});
  EXPECT_FALSE(spares.is_due(array_pool::longest_wait + 0.5));
  EXPECT_EQ(spares.trim(49, array_pool::longest_wait + 0.5), records{made[1]});
  EXPECT_EQ(spares.take(of(20)), nullptr);
  EXPECT_EQ(spares.take(of(30)), made[2]);
}

}  // namespace
}  // namespace spare_array_tests
