#pragma once

#include <gtest/gtest.h>

#include <unistd.h>

#include <filesystem>

/// Runs a test in a folder of its own, for the files that the manual names.
class manual : public testing::Test {
 protected:
  void SetUp() override {
    std::filesystem::create_directory(folder_);
    std::filesystem::current_path(folder_);
  }
  void TearDown() override {
    std::filesystem::current_path(testing::TempDir());
    std::filesystem::remove_all(folder_);
  }

 private:
  std::filesystem::path folder_ = testing::TempDir() + "ferry-manual-" + std::to_string(getpid());
};
