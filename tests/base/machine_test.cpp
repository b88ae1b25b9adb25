#include "base/machine.hpp"

#include <gtest/gtest.h>

#include <unistd.h>

#include <filesystem>
#include <fstream>

namespace {

class control_group_files : public testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove_all(root_); }

  void write(const std::string& name, const std::string& text) const {
    std::filesystem::create_directories((root_ / name).parent_path());
    std::ofstream(root_ / name) << text;
  }

  [[nodiscard]] ferry::detail::control_groups groups() const {
    return ferry::detail::control_groups(root_ / "membership", root_);
  }

 private:
  std::filesystem::path root_ = testing::TempDir() + "ferry-cgroup-" + std::to_string(getpid());
};

TEST_F(control_group_files, version_2_gives_the_tightest_limit_of_any_ancestor) {
  write("membership", "0::/jobs/seven\n");
  write("jobs/cpu.max", "250000 100000\n");
  write("jobs/seven/cpu.max", "max 100000\n");
  write("jobs/seven/memory.max", "1000\n");
  write("jobs/seven/memory.current", "700\n");
  write("jobs/seven/memory.stat", "anon 400\ninactive_file 200\nactive_file 100\n");
  EXPECT_EQ(groups().cpu_quota(), 3);
  EXPECT_EQ(groups().memory_limit(), 1000U);
  EXPECT_EQ(groups().memory_left(), 600U);
}

TEST_F(control_group_files, version_1_is_found_at_the_root_inside_a_container) {
  write("membership", "5:cpuset:/\n4:cpu,cpuacct:/docker/abc\n");
  write("cpu/cpu.cfs_quota_us", "50000\n");
  write("cpu/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(groups().cpu_quota(), 1);
}

TEST_F(control_group_files, no_limit_is_none) {
  write("membership", "4:cpu:/\n0::/\n");
  write("cpu/cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(groups().cpu_quota(), std::nullopt);
  EXPECT_EQ(groups().memory_left(), std::nullopt);
}

}  // namespace
