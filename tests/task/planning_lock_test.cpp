// Neither of the two locks holds up what the other guards. The host is its own target, so tasks run only while it
// waits.
#include "task/owner/graph_owner.hpp"

#include <ferry/ferry.hpp>

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <latch>
#include <span>
#include <thread>

namespace planning_lock_test {

using ferry::detail::planning_lock;
using ferry::detail::runtime_lock;
using ferry::detail::spin_lock;

/// Holds one of the locks while it lives, and leaves the other free.
class other_thread_holding {
 public:
  explicit other_thread_holding(spin_lock& kept) : thread_([this, &kept] { hold(kept); }) { is_held_.wait(); }
  ~other_thread_holding() {
    may_release_.count_down();
    thread_.join();
  }

 private:
  void hold(spin_lock& kept) {
    planning_lock.lock();
    runtime_lock.lock();
    (&kept == &runtime_lock ? planning_lock : runtime_lock).unlock();
    is_held_.count_down();
    may_release_.wait();
    kept.unlock();
  }

  std::latch is_held_{1};
  std::latch may_release_{1};
  std::thread thread_;
};

ferry::runtime host_alone() {
  static std::array<char, 11> name{"unit_tests"};
  static std::array<char*, 2> arguments{name.data(), nullptr};
  return {1, arguments.data(), {.targets = 0}};
}

int count_up(std::span<int> counter) { return ++counter[0]; }

TEST(planner, plans_while_another_thread_holds_the_runtimes_lock) {
  const ferry::runtime runtime = host_alone();
  ferry::graph graph(ferry::targets(), {.keep_history = true});
  const auto counter = graph.array<int>(1);
  for (int i = 0; i < 20; ++i) graph.submit(count_up, ferry::inout(counter));  // The target takes no more for now.
  ferry::future<int> last;
  {
    const other_thread_holding busy(runtime_lock);
    last = graph.submit(count_up, ferry::inout(counter));
    EXPECT_NE(graph.dot().find("t20 -> t21"), std::string::npos);
  }
  EXPECT_EQ(last.get(), 21);
}

TEST(planner, holds_up_no_call_and_gets_the_reports_that_came_meanwhile) {
  const ferry::runtime runtime = host_alone();
  static std::atomic<bool> has_run = false;
  ferry::graph graph;
  ferry::future<void> task = graph.submit([] { has_run = true; });
  {
    const other_thread_holding planning(planning_lock);
    while (!has_run) EXPECT_EQ(ferry::call(ferry::host(), [] { return 7; }), 7);
    EXPECT_FALSE(task.ready());
  }
  EXPECT_NO_THROW(task.get());
}

TEST(planner, refuses_a_child_that_was_forked_while_another_thread_planned) {
  const ferry::runtime runtime = host_alone();
  ferry::graph graph;
  const auto counter = graph.array<int>(1);
  pid_t child = 0;
  {
    const other_thread_holding planning(planning_lock);
    child = fork();
    if (child == 0) {
      try {
        _exit(graph.submit(count_up, ferry::inout(counter)).valid() ? 1 : 2);
      } catch (const ferry::error&) {
        _exit(0);
      }
    }
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_EQ(graph.submit(count_up, ferry::inout(counter)).get(), 1);
}

}  // namespace planning_lock_test
