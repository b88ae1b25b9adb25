// How much memory buffers and arrays take, and when they are refused.
#include "support/scenario.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <optional>
#include <random>
#include <thread>

namespace memory_scenarios {

using namespace std::chrono_literals;
using support::print_error_of;
constexpr std::size_t mib = std::size_t{1} << 20U;

/// The memory that this process's shared file takes.
std::size_t shared_bytes() {
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
    std::error_code closed;
    struct stat status{};
    const bool is_it = std::filesystem::read_symlink(entry, closed).string().starts_with("/memfd:ferry");
    if (is_it && stat(entry.path().c_str(), &status) == 0) return static_cast<std::size_t>(status.st_blocks) * 512;
  }
  throw std::logic_error("there is no shared file");
}

std::size_t mapping_count() {
  std::ifstream maps("/proc/self/maps");
  return static_cast<std::size_t>(std::count(std::istreambuf_iterator<char>(maps), {}, '\n'));
}

bool is_zero_and_gets_filled(std::span<char> bytes) {
  const bool is_zero = bytes.front() == 0 && bytes[bytes.size() / 2] == 0 && bytes.back() == 0;
  bytes.front() = bytes[bytes.size() / 2] = bytes.back() = 1;
  return is_zero;
}

/// Prints how many new buffers were not zero, and whether the memory of all came back.
SCENARIO(small_buffers_come_and_go) {
  const ferry::runtime runtime(argc, argv);
  const ferry::target t = ferry::targets().front();
  const std::size_t before = ferry::call(t, shared_bytes);
  std::cout << ferry::call(t, [] {
    std::mt19937 random(1);
    std::vector<ferry::buffer<char>> all(3000);
    int dirty = 0;
    for (int round = 0; round < 9000; ++round) {
      ferry::buffer<char>& renewed = all[random() % all.size()];
      renewed = ferry::buffer<char>(ferry::this_target(), 1 + random() % (std::size_t{1} << (random() % 20)));
      dirty += ferry::call(ferry::this_target(), is_zero_and_gets_filled, renewed) ? 0 : 1;
    }
    return dirty;
  }) << '\n';
  const auto has_it_back = [&] { return ferry::call(t, shared_bytes) < before + 4 * mib; };
  for (int tries = 0; tries < 1000 && !has_it_back(); ++tries) std::this_thread::sleep_for(20ms);
  std::cout << has_it_back() << '\n';
}

/// Prints how many new buffers were not zero, and whether the memory that was kept for the next came back.
SCENARIO(medium_buffers_come_and_go) {
  const ferry::runtime runtime(argc, argv);
  const ferry::target t = ferry::targets().front();
  const std::size_t before = ferry::call(t, shared_bytes);
  int dirty = 0;
  for (int round = 0; round < 5; ++round) {
    dirty += ferry::call(t, is_zero_and_gets_filled, ferry::buffer<char>(t, 20 * mib)) ? 0 : 1;
  }
  const auto has_it_back = [&] { return ferry::call(t, shared_bytes) < before + 4 * mib; };
  for (int tries = 0; tries < 1000 && !has_it_back(); ++tries) std::this_thread::sleep_for(20ms);
  std::cout << dirty << '\n' << has_it_back() << '\n';
}

/// Prints the sum of their elements, the mappings that they add, and the error of a span whose memory is another's.
SCENARIO(many_tiny_arrays) {
  const ferry::runtime runtime(argc, argv);
  const std::vector<ferry::target> all = ferry::targets();
  std::optional<ferry::global_array<long>> dropped(std::in_place, all, all.size());
  const ferry::global_span<long> stale = *dropped;
  stale.exchange(0, 1);
  dropped.reset();

  const std::size_t before = mapping_count();
  ferry::graph graph;
  std::vector<ferry::global_array<long>> globals;
  std::vector<ferry::array<long, 1>> arrays;
  for (int i = 0; i < 500; ++i) {
    globals.emplace_back(all, all.size());
    for (std::size_t part = 0; part < all.size(); ++part) globals.back().add(part, 1);
    graph.submit([](std::span<long> x) { ++x[0]; }, ferry::inout(arrays.emplace_back(graph.array<long>(1))));
  }
  long sum = 0;
  for (const auto& each : globals) sum += each.get(0) + each.get(all.size() - 1);
  for (const auto& each : arrays) sum += graph.read(each).front();
  std::cout << sum << '\n' << static_cast<long>(mapping_count() - before) << '\n';
  print_error_of([&] { static_cast<void>(stale.get(0)); });
}

/// Each block takes over half of what `ulimit -f` allows.
SCENARIO(large_blocks_come_and_go) {
  const ferry::runtime runtime(argc, argv);
  const std::vector<ferry::target> all = ferry::targets();
  bool all_zero = true;
  for (std::size_t round = 0; round < 4; ++round) {
    const ferry::target t = all[round % all.size()];
    const std::size_t size = (60 + round) * mib;
    all_zero = ferry::call(t, is_zero_and_gets_filled, ferry::buffer<char>(t, size)) && all_zero;
    all_zero = ferry::global_array<char>(all, size).exchange(size - 1, 1) == 0 && all_zero;
    ferry::graph graph;
    all_zero = graph.submit(is_zero_and_gets_filled, ferry::inout(graph.array<char>(size))).get() && all_zero;
  }
  std::cout << all_zero << '\n';
}

void make_array_of(std::size_t size) { ferry::graph().array<char>("second", size); }

/// The second argument is a number of bytes that the machine has free once, but not twice. None of them is touched.
SCENARIO(memory_is_granted_once) {
  const ferry::runtime runtime(argc, argv);
  const std::size_t size = std::stoul(argv[2]);
  const ferry::target t = ferry::targets().front();
  {
    ferry::graph graph;
    const auto first = graph.array<char>(size);
    print_error_of([&] { ferry::call(t, make_array_of, size); });
    print_error_of([&] { ferry::buffer<char>(t, size); });
    print_error_of([&] { ferry::global_array<char>(ferry::targets(), size); });
  }
  print_error_of([&] { ferry::call(t, make_array_of, size); });
}

SCENARIO(a_dead_target_is_granted_nothing) {
  const ferry::runtime runtime(argc, argv, {.targets = 2});
  const std::size_t size = std::stoul(argv[2]);
  print_error_of<ferry::target_lost>([size] {
    ferry::call(ferry::targets().front(), [size] {
      ferry::graph graph;
      const auto first = graph.array<char>(size);
      kill(getpid(), SIGKILL);
    });
  });
  print_error_of([size] { ferry::graph({ferry::targets().back()}).array<char>(size); });
}

}  // namespace memory_scenarios
