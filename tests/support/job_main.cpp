#include <ferry/runtime.hpp>

#include <gtest/gtest.h>

int main(int argc, char** argv) {
  const ferry::runtime runtime(argc, argv, {.targets = 3});
  testing::InitGoogleTest(&argc, argv);
  const int status = RUN_ALL_TESTS();
  return testing::UnitTest::GetInstance()->test_to_run_count() != 0 ? status : 1;
}
