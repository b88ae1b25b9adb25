// ferry's side of each measure, and the memcpy that its copies are compared with.
#include "contestant.hpp"
#include "ferry_calls.hpp"

#include <ferry/ferry.hpp>

#include <cstring>
#include <functional>
#include <map>
#include <thread>

namespace {

struct copy_sides {
  explicit copy_sides(std::size_t size) : local(size, 1), other(size, 2), remote(ferry::targets().front(), size) {}

  std::vector<char> local;
  std::vector<char> other;
  ferry::buffer<char> remote;
};

class measures {
 public:
  double take(const bench::order& order) {
    if (order.measure == "round_trip") return bench::ferry_round_trip(order.count);
    if (order.measure == "pipelined") return bench::ferry_pipelined(order.count);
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
  bench::announce_job();
  measures all;
  bench::serve([&all](const bench::order& order) { return all.take(order); });
}
