// ferry's side of each measure, and the memcpy that its copies are compared with.
#include "contestant.hpp"

#include <ferry/ferry.hpp>

#include <unistd.h>

#include <array>
#include <cstdint>
#include <cstring>
#include <functional>
#include <map>
#include <stdexcept>
#include <thread>

namespace {

std::int64_t successor(std::int64_t x) { return x + 1; }

void check(bool holds) {
  if (!holds) throw std::logic_error("a benchmark computed a wrong result");
}

double round_trip(const bench::order& order) {
  const ferry::target t = ferry::targets().front();
  std::int64_t value = 0;
  std::int64_t calls = 0;
  const double seconds = bench::seconds_each(order.count, [&] {
    value = ferry::call(t, successor, value);
    ++calls;
  });
  check(value == calls);
  return seconds;
}

/// As MPI's message rate is measured: send a window, then wait for all of it.
double pipelined_call(const bench::order& order) {
  const ferry::target t = ferry::targets().front();
  std::array<ferry::future<std::int64_t>, bench::window> results;
  const double seconds = bench::seconds_each(order.count, [&] {
    std::int64_t sent = 0;
    for (auto& result : results) result = ferry::async(t, successor, sent++);
    std::int64_t received = 0;
    for (auto& result : results) check(result.get() == ++received);
  });
  return seconds / bench::window;
}

struct copy_sides {
  explicit copy_sides(std::size_t size) : local(size, 1), other(size, 2), remote(ferry::targets().front(), size) {}

  std::vector<char> local;
  std::vector<char> other;
  ferry::buffer<char> remote;
};

class measures {
 public:
  double take(const bench::order& order) {
    if (order.measure == "round_trip") return round_trip(order);
    if (order.measure == "pipelined") return pipelined_call(order);
    if (order.measure == "wait") return wait_for_a_sleeper(order);
    copy_sides& sides = copies_.try_emplace(order.size, order.size).first->second;
    const std::map<std::string, std::function<void()>> copies{
        {"copy_to", [&] { ferry::copy(sides.local, sides.remote); }},
        {"copy_from", [&] { ferry::copy(sides.remote, sides.local); }},
        {"memcpy", [&] { std::memcpy(sides.other.data(), sides.local.data(), order.size); }},
    };
    return bench::seconds_each(order.count, copies.at(order.measure));
  }

 private:
  /// The host waits for the first target for `size` milliseconds, and the last target has nothing to do.
  static double wait_for_a_sleeper(const bench::order& order) {
    const std::chrono::milliseconds pause(order.size);
    ferry::call(ferry::targets().front(), [pause] { std::this_thread::sleep_for(pause); });
    return std::chrono::duration<double>(pause).count();
  }

  std::map<std::size_t, copy_sides> copies_;
};

}  // namespace

int main(int argc, char** argv) {
  const ferry::runtime runtime(argc, argv);
  std::vector<int> processes{getpid()};
  for (const ferry::target t : ferry::targets()) processes.push_back(ferry::call(t, [] { return getpid(); }));
  bench::announce(processes);
  measures all;
  while (const auto order = bench::next_order()) bench::answer(all.take(*order));
}
