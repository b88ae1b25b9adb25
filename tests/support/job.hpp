// For tests that run in the host of a job with three targets.
#pragma once

#include <ferry/ferry.hpp>

#include <gtest/gtest.h>

#include <unistd.h>

#include <chrono>
#include <filesystem>
#include <fstream>
#include <string>
#include <thread>

namespace support {

using namespace std::chrono_literals;

inline ferry::target a() { return ferry::targets().at(0); }
inline ferry::target b() { return ferry::targets().at(1); }
inline ferry::target c() { return ferry::targets().at(2); }

/// A signal between processes that does not pass through ferry: a file. Copies can be sent and captured.
class flag {
 public:
  static flag make() {
    static int made = 0;
    return {getpid(), ++made};
  }

  void raise() const { std::ofstream{path()}; }
  [[nodiscard]] bool is_raised() const { return std::filesystem::exists(path()); }

  /// Blocks the thread, as a long computation would, and then lowers the flag.
  void await() const {
    const auto deadline = std::chrono::steady_clock::now() + 60s;
    while (!is_raised()) {
      if (std::chrono::steady_clock::now() > deadline) throw std::runtime_error("a flag was never raised");
      std::this_thread::sleep_for(1ms);
    }
    std::filesystem::remove(path());
  }

  int process;
  int number;

 private:
  [[nodiscard]] std::string path() const {
    return testing::TempDir() + "ferry-flag-" + std::to_string(process) + "-" + std::to_string(number);
  }
};

/// Keeps a target computing, outside ferry, until `release`.
class busy_target {
 public:
  explicit busy_target(ferry::target where) {
    const flag started = flag::make();
    call_ = ferry::async(where, [started, until = until_] {
      started.raise();
      until.await();
    });
    started.await();
  }
  busy_target(const busy_target&) = delete;
  busy_target& operator=(const busy_target&) = delete;
  ~busy_target() { release(); }

  void release() {
    if (!call_.valid()) return;
    until_.raise();
    call_.get();
  }

 private:
  flag until_ = flag::make();
  ferry::future<void> call_;
};

/// Waits in ferry for a while, so that other calls of this process can run.
inline void let_others_run() {
  ferry::call(ferry::this_target() == c() ? b() : c(), [] { std::this_thread::sleep_for(20ms); });
}

/// The `what()` of the `Error` that `action` throws.
template <class Error = ferry::error, class Action>
std::string message_of(Action action) {
  try {
    action();
  } catch (const Error& failure) {
    return failure.what();
  }
  return "nothing was thrown";
}

}  // namespace support

#define EXPECT_CONTAINS(text, part) EXPECT_PRED_FORMAT2(testing::IsSubstring, part, text)
