#include "support/scenario.hpp"

#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <thread>

namespace {

using namespace std::chrono_literals;
using support::print_error_of;
using support::same;

std::string describe_process() {
  cpu_set_t mask;
  sched_getaffinity(0, sizeof mask, &mask);
  return std::to_string(ferry::this_target().id()) + " " + std::to_string(getpid()) + " " +
         std::to_string(CPU_COUNT(&mask));
}

/// One line for the host, then one per target: its ID, its process, and how many CPUs it may use.
void print_processes() {
  std::cout << describe_process() << '\n';
  for (const ferry::target t : ferry::targets()) std::cout << ferry::call(t, describe_process) << '\n';
  std::cout << std::flush;
}

SCENARIO(processes) {
  const ferry::runtime runtime(argc, argv);
  print_processes();
}

SCENARIO(processes_then_hang) {
  const ferry::runtime runtime(argc, argv);
  const ferry::buffer<char> data(ferry::targets().back(), 1U << 22U);
  print_processes();
  ferry::call(ferry::targets().front(), [] { std::this_thread::sleep_for(100s); });
}

SCENARIO(arguments_and_input) {
  static const std::string last_argument = argv[argc - 1];
  const ferry::runtime runtime(1, argv);
  std::cout << ferry::call(ferry::targets().front(),
                           [] { return last_argument + " " + std::to_string(std::getchar()); });
  std::cout << ' ' << static_cast<char>(std::getchar());
}

void relay(int hops_left) {
  std::this_thread::sleep_for(10ms);
  const std::vector<ferry::target> all = ferry::targets();
  if (hops_left == 0) {
    std::fputs("[relayed]", stdout);
  } else {
    ferry::post(hops_left % 3 == 0 ? ferry::host() : all[static_cast<std::size_t>(hops_left) % all.size()], relay,
                hops_left - 1);
  }
}

SCENARIO(work_left_at_the_end) {
  {
    const ferry::runtime runtime(argc, argv);
    ferry::post(ferry::targets().front(), relay, 10);
    ferry::async(ferry::targets().back(), same, 1).then([](int /*x*/) { std::fputs("[continued]", stdout); });
  }
  std::fputs("[ended]", stdout);
}

SCENARIO(exit_from_main) {
  const ferry::runtime runtime(argc, argv);
  ferry::post(ferry::targets().front(), relay, 2);
  std::exit(0);
}

SCENARIO(uncollected_errors) {
  const ferry::runtime runtime(argc, argv);
  const ferry::target t = ferry::targets().front();
  const ferry::buffer<int> data(t, 1);
  const auto fail = [](const std::string& text) { throw std::runtime_error(text); };
  ferry::post(t, fail, "[post]");
  ferry::post(t, [](std::span<int> /*x*/) { throw std::runtime_error("[post with buffer]"); }, data);
  ferry::async(t, fail, "[dropped early]");
  ferry::async(t, fail, "[dropped late]").wait();
  ferry::async(t, fail, "[continued]").then([] {});
  ferry::when_all(ferry::async(t, fail, "[joined]"));
  print_error_of<std::runtime_error>([&] { ferry::call(t, fail, "[collected]"); });
}

SCENARIO(handles_outlive_the_runtime) {
  ferry::buffer<int> data;
  ferry::future<int> result;
  {
    const ferry::runtime runtime(argc, argv);
    data = ferry::buffer<int>(ferry::targets().front(), 10);
    result = ferry::async(data.target(), same, 20);
  }
  std::cout << result.then([](int x) { return x + 1; }).get() << ' ' << data.size() << '\n';
  print_error_of([&] { ferry::call(data.target(), same, 1); });
  print_error_of([&] {
    const ferry::runtime second(argc, argv);
    std::cout << ferry::call(ferry::targets().front(), same, 2) << '\n';
    std::vector<int> back(10);
    ferry::copy(data, back);
  });
}

SCENARIO(forked_child) {
  const ferry::runtime runtime(argc, argv);
  const ferry::target t = ferry::targets().front();
  if (fork() == 0) {
    print_error_of([t] { ferry::call(t, same, 1); });
    std::cout << std::flush;
    _exit(0);
  }
  wait(nullptr);
  std::cout << ferry::call(t, same, 7) << '\n';
}

SCENARIO(targets_end_in_calls) {
  const ferry::runtime runtime(argc, argv, {.targets = 4});
  const std::vector<ferry::target> all = ferry::targets();
  const ferry::buffer<int> data(all[0], 10);
  auto doomed = ferry::async(all[0], [] { std::raise(SIGKILL); });
  auto queued = ferry::async(all[0], same, 1);
  try {
    doomed.get();
  } catch (const ferry::target_lost& lost) {
    std::cout << (lost.target() == all[0]) << ' ' << lost.what() << '\n';
  }
  print_error_of<ferry::target_lost>([&] { queued.get(); });
  print_error_of<ferry::target_lost>([&] { ferry::post(all[0], same, 1); });
  print_error_of<ferry::target_lost>([&] { ferry::copy(std::vector<int>(10), data); });
  print_error_of<ferry::target_lost>([&] { ferry::call(all[1], [] { _exit(7); }); });
  print_error_of<ferry::target_lost>(
      [&] { ferry::call(all[3], [t = all[2]] { ferry::call(t, [] { std::raise(SIGTERM); }); }); });
  std::cout << ferry::call(all[3], same, 5) << '\n';
}

volatile std::sig_atomic_t signals_handled = 0;

void count_signal(int /*number*/) { signals_handled = signals_handled + 1; }

/// Blocks in `read` while a child sends this process the signal. Returns what it read.
char read_through_signal(int number) {
  std::array<int, 2> ends{};
  if (pipe(ends.data()) != 0) return 'p';
  if (fork() == 0) {
    usleep(20'000);
    kill(getppid(), number);
    usleep(20'000);
    _exit(write(ends[1], "y", 1) == 1 ? 0 : 1);
  }
  char found = 'n';
  const bool has_read = read(ends[0], &found, 1) == 1;
  wait(nullptr);
  return has_read ? found : 'n';
}

/// The signals that end a program which is run from here, and a child that is only forked.
std::string fates_of_children() {
  const int of_program = std::system("kill -USR1 $$");  // NOLINT(bugprone-command-processor)
  const pid_t child = fork();
  if (child == 0) {
    for (;;) pause();
  }
  kill(child, SIGTERM);
  int of_child = 0;
  waitpid(child, &of_child, 0);
  return std::to_string(WTERMSIG(of_program)) + " " + std::to_string(WTERMSIG(of_child));
}

SCENARIO(signals_to_every_process) {
  std::signal(SIGUSR2, count_signal);
  const ferry::runtime runtime(argc, argv);
  const std::vector<int> processes = ferry::broadcast(ferry::targets(), getpid);
  for (const int number : {SIGTERM, SIGUSR1, SIGUSR2, SIGHUP, SIGINT, SIGQUIT, SIGXCPU, SIGALRM, SIGRTMIN + 1}) {
    for (const int process : processes) kill(process, number);
  }
  const ferry::target t = ferry::targets().front();
  std::cout << ferry::call(t, read_through_signal, SIGTERM) << ' ' << ferry::call(t, fates_of_children) << ' '
            << ferry::call(ferry::targets().back(), [] {
                 while (signals_handled == 0) std::this_thread::yield();
                 return int{signals_handled};
               });
}

SCENARIO(checkpoint_on_a_signal) {
  const ferry::runtime runtime(argc, argv);
  const ferry::buffer<int> state(ferry::targets().front(), 1);
  ferry::copy(std::vector{42}, state);
  std::signal(SIGTERM, count_signal);
  std::cout << "ready\n" << std::flush;
  while (signals_handled == 0) std::this_thread::sleep_for(1ms);
  std::cout << ferry::call(state.target(), [](std::span<const int> values) { return values[0]; }, state);
}

SCENARIO(own_alarm) {
  const ferry::runtime runtime(argc, argv);
  print_error_of([] {
    ferry::call(ferry::targets().front(), [] {
      ualarm(1000, 0);
      std::this_thread::sleep_for(100s);
    });
  });
}

void seed_all(const std::string& seed) {
  if (seed == "-") return;
  std::srand(static_cast<unsigned>(std::stoi(seed)));
  srand48(std::stoi(seed));
}

std::string draw() {
  const int first = std::rand();
  const long second = random();
  return std::to_string(first) + " " + std::to_string(second) + " " + std::to_string(lrand48()) + "\n";
}

/// Arguments: the seeds before and after the runtime, or "-". One line for the host, then one per target.
SCENARIO(random_draws) {
  seed_all(argv[2]);
  const ferry::runtime runtime(argc, argv);
  seed_all(argv[3]);
  std::cout << draw();
  for (const ferry::target t : ferry::targets()) std::cout << ferry::call(t, draw);
}

/// Prints the draws of a target that a call has seeded, after many seeds on the host.
SCENARIO(own_seed_on_a_target) {
  const ferry::runtime runtime(argc, argv);
  ferry::call(ferry::targets().front(), seed_all, "5");
  for (int seed = 0; seed < 200; ++seed) seed_all(std::to_string(seed));
  std::cout << ferry::call(ferry::targets().front(), draw);
}

SCENARIO(exit_while_ferry_is_in_use) {
  const ferry::runtime runtime(argc, argv);
  const auto call_for_ever = [] {
    while (ferry::call(ferry::targets().front(), same, 1) == 1) {
    }
  };
  const auto exit_soon = [] {
    std::this_thread::sleep_for(20ms);
    std::exit(0);
  };
  const std::string from = argv[2];
  if (from == "main") {
    std::thread(call_for_ever).detach();
    exit_soon();
  } else if (from == "thread") {
    std::thread(exit_soon).detach();
  } else {
    std::signal(SIGALRM, [](int /*signal*/) { std::exit(0); });  // NOLINT(bugprone-signal-handler): programs do.
    ualarm(20'000, 0);
  }
  call_for_ever();
}

}  // namespace
