#include "support/scenario.hpp"

#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <map>
#include <mutex>
#include <optional>
#include <thread>

namespace lost_work {
namespace {

using namespace std::chrono_literals;
using support::print_error_of;
using support::same;

ferry::target first() { return ferry::targets().front(); }
ferry::target last() { return ferry::targets().back(); }
void fail() { throw std::runtime_error("disk is full"); }
void fail_to_write(std::span<int> /*values*/) { fail(); }
void die() { std::raise(SIGKILL); }

void read_and_catch(const ferry::buffer<int>& data) {
  std::vector<int> local(data.size());
  print_error_of<std::runtime_error>([&] { ferry::copy(data, local); });
}

int die_on_the_first(int x) {
  if (ferry::this_target() == first()) die();
  return x;
}

using action = void (*)(const ferry::buffer<int>& data);

// NOLINTBEGIN(bugprone-unused-return-value)
const std::map<std::string, action>& actions() {
  static const std::map<std::string, action> by_name{
      {"post", [](auto& /*data*/) { ferry::post(first(), fail); }},
      {"post_from_a_target", [](auto& /*data*/) { ferry::call(first(), [] { ferry::post(last(), fail); }); }},
      {"dropped_on_a_target", [](auto& /*data*/) { ferry::call(first(), [] { ferry::async(last(), fail); }); }},
      {"continuation", [](auto& /*data*/) { ferry::async(first(), fail).then([] {}); }},
      {"task", [](auto& /*data*/) { ferry::graph().submit(fail); }},
      {"task_before_exit",
       [](auto& /*data*/) {
         ferry::graph graph;
         graph.submit(fail);
         std::fputs("[ended]", stdout);
         std::exit(0);
       }},
      {"future_before_exit",
       [](auto& /*data*/) {
         const ferry::future<void> kept = ferry::async(first(), fail);
         std::fputs("[ended]", stdout);
         std::exit(0);
       }},
      {"unread_buffer", [](auto& data) { ferry::post(first(), fail_to_write, data); }},
      {"overwritten_buffer",
       [](auto& data) {
         ferry::post(first(), fail_to_write, data);
         ferry::copy(std::vector<int>(1), data);
       }},
      {"skipped_post",
       [](auto& data) {
         ferry::post(first(), fail_to_write, data);
         read_and_catch(data);
         ferry::post(first(), [](std::span<int> /*values*/) {}, data);
       }},
      {"read_buffer",
       [](auto& data) {
         ferry::post(first(), fail_to_write, data);
         ferry::async(first(), fail_to_write, data);
         read_and_catch(data);
       }},
      {"first_of_several",
       [](auto& /*data*/) {
         auto both = ferry::when_all(ferry::async(first(), fail), ferry::async(last(), fail));
         print_error_of<std::runtime_error>([&] { both.get(); });
       }},
      {"cancelled",
       [](auto& /*data*/) {
         ferry::post(first(), [] { throw ferry::cancelled(); });
         ferry::async(first(), [] {}).cancel();
         struct own_cancellation : ferry::cancelled {};
         ferry::async(first(), [] {}).then([] { throw own_cancellation(); });
       }},
      {"death_in_a_post", [](auto& /*data*/) { ferry::post(first(), die); }},
      {"death_in_its_own_post", [](auto& /*data*/) { ferry::post(last(), [] { ferry::post(last(), die); }); }},
      {"death_under_a_continuation", [](auto& /*data*/) { ferry::async(first(), die).then([] {}); }},
      {"death_in_a_post_before_a_map",
       [](auto& /*data*/) {
         ferry::post(first(), die);
         ferry::map(ferry::targets(), same, std::vector<int>(100));
       }},
      {"death_in_a_post_that_has_waited",
       [](auto& /*data*/) {
         ferry::post(first(), [] {
           ferry::call(last(), usleep, 50'000);
           die();
         });
         ferry::map(ferry::targets(), [](int x) { return usleep(10'000) + x; }, std::vector<int>(40));
       }},
      {"death_under_a_dropped_copy",
       [](auto& data) {
         ferry::post(first(), [](std::span<int> /*values*/) { die(); }, data);
         std::vector<int> local(1);
         ferry::copy_async(data, local).wait();
       }},
      {"death_under_a_dropped_global_copy",
       [](auto& /*data*/) {
         const ferry::global_array<int> values(ferry::targets(), 10);
         ferry::post(first(), [](ferry::global_span<int> /*all*/) { die(); }, values);
         ferry::copy_async(values, ferry::global_array<int>({last()}, 10)).wait();
       }},
      {"post_before_a_death_in_a_map",
       [](auto& /*data*/) {
         ferry::post(first(), fail);
         ferry::map(ferry::targets(), die_on_the_first, std::vector<int>(100));
       }},
      {"post_after_a_cancelled_call",
       [](auto& data) {
         ferry::async(first(), [](std::span<int> /*values*/) { throw ferry::cancelled(); }, data);
         ferry::post(first(), [](std::span<int> /*values*/) {}, data);
       }},
      {"death_in_a_map",
       [](auto& /*data*/) {
         ferry::call(last(), [] { ferry::post(first(), same, 1); });
         ferry::post(first(), usleep, 20'000);
         ferry::map(ferry::targets(), die_on_the_first, std::vector<int>(100));
       }},
      {"caught_death",
       [](auto& /*data*/) {
         ferry::post(first(), die);
         ferry::async(first(), same, 1);
         print_error_of([] { ferry::call(first(), same, 1); });
       }},
  };
  return by_name;
}
// NOLINTEND(bugprone-unused-return-value)

struct farewell {
  ~farewell() { std::fputs("[destroyed]", stdout); }
};

SCENARIO(error_handling) {
  static std::optional<farewell> hosts_static;
  {
    const ferry::runtime runtime(argc, argv);
    hosts_static.emplace();
    actions().at(argv[2])(ferry::buffer<int>(first(), 1));
  }
  std::fputs("[ended]", stdout);
}

void post_slow_work() {
  ferry::post(last(), [] {
    ferry::call(first(), usleep, 100'000);
    std::puts("work done");
  });
}

SCENARIO(exit_with_posted_work) {
  const ferry::runtime runtime(argc, argv);
  const std::string when = argv[2];
  const auto call_once = [] { ferry::call(first(), same, 1); };
  const auto post_and_exit = [] {
    post_slow_work();
    std::exit(0);
  };
  const auto call_for_ever = [call_once] {
    for (;;) call_once();
  };
  if (when == "after_a_thread") std::thread(call_once).join();
  if (when == "beside_a_thread") std::thread(call_for_ever).detach();
  if (when == "beside_copies_of_an_array") {
    std::thread([] {
      std::vector<double> values(100'000);
      const ferry::global_array<double> far(ferry::targets(), values.size());
      for (;;) ferry::copy(values, far);
    }).detach();
  }
  static std::jthread joined_at_exit;
  if (when == "beside_a_static_thread") {
    joined_at_exit = std::jthread([call_once](const std::stop_token& stop) {
      while (!stop.stop_requested()) call_once();
    });
    std::this_thread::sleep_for(50ms);
  }
  if (when == "in_a_continuation") ferry::async(first(), call_once).then(post_and_exit).get();
  if (when == "in_a_thread") {
    std::thread(post_and_exit).detach();
    call_for_ever();
  }
  call_once();
  post_and_exit();
}

int ask_the_last() {
  return ferry::call(last(), [] { return usleep(100'000); });
}

int wait_under_a_lock() {
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  return ask_the_last();
}

int wait_in_an_initialiser() {
  static const int value = ask_the_last();
  return value;
}

SCENARIO(lock_across_a_wait) {
  const ferry::runtime runtime(argc, argv, {.targets = 2});
  const auto function = std::string(argv[2]) == "mutex" ? wait_under_a_lock : wait_in_an_initialiser;
  dup2(STDOUT_FILENO, STDERR_FILENO);
  ferry::call(first(), dup2, STDOUT_FILENO, STDERR_FILENO);
  if (std::string(argv[3]) == "host") {
    ferry::post(ferry::host(), function);
    function();
  }
  ferry::post(first(), function);
  ferry::call(first(), function);
}

}  // namespace
}  // namespace lost_work
