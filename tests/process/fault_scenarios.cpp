#include "call/service.hpp"
#include "support/scenario.hpp"

#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <numeric>
#include <random>
#include <sstream>
#include <thread>

namespace {

using namespace std::chrono_literals;
using support::print_error_of;

long square(long x) { return x * x; }
long sum(std::span<const long> x) { return std::accumulate(x.begin(), x.end(), 0L); }

std::vector<long> counting(std::size_t size) {
  std::vector<long> made(size);
  std::iota(made.begin(), made.end(), 0);
  return made;
}

void check(bool holds, int line = __builtin_LINE()) {
  if (!holds) throw std::logic_error("a wrong result at line " + std::to_string(line));
}

bool map_is_right(const std::vector<ferry::target>& targets, long (*function)(long), std::size_t size) {
  std::vector<long> expected = counting(size);
  for (long& x : expected) x *= x;
  return ferry::map(targets, function, counting(size)) == expected;
}

/// Each kind of work either gives the right result, or throws `target_lost`.
void work_once(unsigned kind, ferry::target one, ferry::target other) {
  const std::vector<long> numbers = counting(kind == 1 ? 60'000 : 600'000);
  if (kind == 0) {  // Messages in many pieces, through a third process.
    const auto relay = [other](std::span<const long> x) { return ferry::call(other, sum, x); };
    check(ferry::call(one, relay, numbers) == sum(numbers));
  } else if (kind == 1) {  // Senders held for credit.
    const auto flood = [other](std::span<const long> x) {
      for (int i = 0; i < 20; ++i) ferry::post(other, [](std::span<const long> /*y*/) { usleep(200); }, x);
      return ferry::call(other, sum, x);
    };
    check(ferry::call(one, flood, numbers) == sum(numbers));
  } else if (kind == 2) {  // Copies.
    const ferry::buffer<long> first(one, numbers.size());
    const ferry::buffer<long> second(other, numbers.size());
    auto copied_in = ferry::copy_async(numbers, first);
    auto copied_on = ferry::copy_async(first, second);
    auto total = ferry::async(other, sum, second);
    check(std::get<0>(ferry::when_all(copied_in, copied_on, total).get()) == sum(numbers));
  } else if (kind == 3) {
    check(ferry::reduce({one, other, other, one, other, one}, std::plus<>{}, square, 3) == 54);
  } else {
    check(ferry::call(ferry::make_remote<std::vector<long>>(one, numbers),
                      [](std::vector<long>& x) { return sum(x); }) == sum(numbers));
  }
}

/// Returns how long after the kill the last of the work had ended.
std::chrono::duration<double> kill_one_at_random(std::mt19937& random) {
  const std::vector<ferry::target> all = ferry::targets();
  const std::size_t victim = random() % all.size();
  const int process = ferry::call(all[victim], [] { return getpid(); });
  const std::chrono::microseconds delay(random() % 20'000);
  const auto kill_time = std::chrono::steady_clock::now() + delay;
  const std::jthread killer([=] {
    std::this_thread::sleep_until(kill_time);
    kill(process, SIGKILL);
  });

  const auto kind = static_cast<unsigned>(random() % 6);
  const std::size_t bystander = (victim + 1) % all.size();
  try {
    for (bool victim_first = random() % 2 == 0; true; victim_first = !victim_first) {
      if (kind == 5) {
        check(map_is_right(all, square, 20'000));
        ferry::call(all[victim], [] {});
      } else {
        work_once(kind, all[victim_first ? victim : bystander], all[victim_first ? bystander : victim]);
      }
    }
  } catch (const ferry::target_lost& lost) {
    check(lost.target() == all[victim]);
  }
  const auto noticed = std::chrono::steady_clock::now();
  check(map_is_right(all, square, 100));
  return noticed - kill_time;
}

SCENARIO(random_kills) {
  std::chrono::duration<double> slowest{};
  const auto rounds = static_cast<unsigned>(std::stoul(argv[2]));
  for (unsigned seed = 0; seed < rounds; ++seed) {
    const ferry::runtime runtime(argc, argv, {.targets = 3});
    std::cerr << "seed " << seed << '\n';
    std::mt19937 random(seed);
    slowest = std::max(slowest, kill_one_at_random(random));
  }
  std::cout << rounds << " rounds; the slowest error came " << slowest.count() << " s after its kill\n";
}

long square_but_die_on_target_2(long x) {
  if (ferry::this_target().id() == 2) std::raise(SIGKILL);
  return x * x;
}

SCENARIO(map_survives) {
  const ferry::runtime runtime(argc, argv);
  std::cout << map_is_right(ferry::targets(), square_but_die_on_target_2, 10'000) << '\n';
  print_error_of<ferry::target_lost>([] { ferry::call(ferry::targets().at(1), square, 1); });
  std::cout << ferry::call(ferry::targets().back(), square, 3) << '\n' << std::flush;
}

SCENARIO(map_with_a_deadly_input) {
  const ferry::runtime runtime(argc, argv, {.targets = 4});
  const auto deadly = [](long x) {
    ferry::call(ferry::host(), [] {});  // So that a batch sent ahead starts too.
    return x == 4321 ? std::raise(SIGKILL) : x;
  };
  print_error_of([&] { ferry::map(ferry::targets(), deadly, counting(10'000)); });
  std::cout << map_is_right(ferry::targets(), square, 100) << '\n';
  print_error_of<ferry::target_lost>([] { ferry::map(ferry::targets(), [](long /*x*/) { _exit(1); }, counting(100)); });
  print_error_of<ferry::target_lost>([] { ferry::map(ferry::targets(), square, counting(1)); });
}

/// The one input outlives a target that dies under it, while another dies idle.
SCENARIO(map_beside_an_idle_death) {
  const ferry::runtime runtime(argc, argv, {.targets = 3});
  const std::vector<ferry::target> all = ferry::targets();
  const auto work = [first = all[0], idle = all[1]](long x) {
    if (ferry::this_target() != first) return x;
    print_error_of<ferry::target_lost>([idle] { ferry::call(idle, [] { std::raise(SIGKILL); }); });
    return static_cast<long>(std::raise(SIGKILL));
  };
  const std::vector<long> results = ferry::map(all, work, std::vector{5L});
  std::cout << results.front() << '\n';
}

SCENARIO(death_below_a_busy_target) {
  const ferry::runtime runtime(argc, argv, {.targets = 4});
  const std::vector<ferry::target> all = ferry::targets();
  const int busy_process = ferry::call(all[2], [] { return getpid(); });
  const auto die_or_compute = [](ferry::target doomed, ferry::target busy) {
    if (ferry::this_target() == doomed) std::raise(SIGKILL);
    if (ferry::this_target() == busy) pause();
  };
  print_error_of<ferry::target_lost>([&] { ferry::broadcast(all, die_or_compute, all[3], all[2]); });
  kill(busy_process, SIGKILL);
}

SCENARIO(long_call) {
  const ferry::runtime runtime(argc, argv);
  const auto ask_next = [] { return ferry::call(ferry::targets().back(), ferry::fn<sleep>, 2); };
  std::cout << ferry::broadcast({ferry::targets().front()}, ask_next).front() << '\n';
}

SCENARIO(stopped_target) {
  const ferry::runtime runtime(argc, argv);
  const int process = ferry::call(ferry::targets().front(), [] { return getpid(); });
  kill(process, SIGSTOP);
  auto result = ferry::async(ferry::targets().front(), square, 3);
  std::cout << result.wait_for(1500ms);
  kill(process, SIGCONT);
  std::cout << result.get() << '\n';
}

SCENARIO(cycles) {
  long total = 0;
  for (int cycle = 0; cycle < std::stoi(argv[2]); ++cycle) {
    const ferry::runtime runtime(argc, argv, {.targets = 2});
    const ferry::buffer<long> data(ferry::targets().front(), 1);
    total += ferry::call(ferry::targets().back(), square, 1);
  }
  const auto count = [](const char* folder) { return std::distance(std::filesystem::directory_iterator(folder), {}); };
  std::cout << total << ' ' << count("/proc/self/fd") << ' ' << count("/proc/self/task") << '\n';
}

struct noisy {
  ferry::remote<std::string> text = ferry::make_remote<std::string>(ferry::targets().back(), "[destroyed]");

  ~noisy() {
    const std::string words = ferry::call(text, [](const std::string& own) { return own; });
    ferry::post(ferry::host(), [](const std::string& line) { std::cout << line; }, words);
  }
};

SCENARIO(object_outlives_the_runtime) {
  ferry::remote<noisy> object;
  {
    const ferry::runtime runtime(argc, argv);
    object = ferry::make_remote<noisy>(ferry::targets().front());
  }
  std::cout << "[ended]";
}

std::uint64_t calls_sent() {
  const auto& runtime = ferry::detail::runtime_context::current();
  const ferry::detail::outbox& calls = runtime.get<ferry::detail::call_service>().calls_out;
  const ferry::detail::runtime_guard lock(ferry::detail::runtime_lock);
  std::uint64_t sent = 0;
  for (int rank = 0; rank < runtime.peers.size(); ++rank) sent += calls.calls_sent_to(rank);
  return sent;
}

/// Prints the calls that one broadcast costs its caller, the busiest target, and all together.
SCENARIO(broadcast_messages) {
  const ferry::runtime runtime(argc, argv);
  const std::vector<std::uint64_t> by_target = ferry::broadcast(ferry::targets(), calls_sent);
  std::cout << calls_sent() << ' ' << *std::max_element(by_target.begin(), by_target.end()) << ' '
            << std::accumulate(by_target.begin(), by_target.end(), calls_sent()) << '\n';
}

/// Prints each process's host name, and what identifies its shared memory.
SCENARIO(nodes) {
  const ferry::runtime runtime(argc, argv);
  const auto describe = [] {
    std::ifstream maps("/proc/self/maps");
    std::string line;
    while (std::getline(maps, line) && line.find("memfd:ferry") == std::string::npos) {
    }
    std::istringstream fields(line);
    std::array<std::string, 5> field;
    for (std::string& each : field) fields >> each;
    return ferry::this_target().info().host_name + " " + field.back();
  };
  std::cout << describe() << '\n';
  for (const std::string& line : ferry::broadcast(ferry::targets(), describe)) std::cout << line << '\n';
}

}  // namespace
