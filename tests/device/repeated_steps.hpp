// Steps of small loops, which a device may record and replay.
#pragma once

#include "device/devices.hpp"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

namespace repeated_steps {

using namespace support;
using ferry::view;
using std::size_t;

inline constexpr size_t size = 8;

/// Calls `step(number)` for each. The target is held up for some at a time, so that their loops wait for it together,
/// and `wait()` follows those.
template <class Step, class Wait>
void take_steps(int count, Step step, Wait wait) {
  constexpr int steps_at_once = 40;
  step(0);
  wait();
  for (int first = 1; first < count; first += steps_at_once) {
    std::optional<busy_target> held;
    if (tested_kind() != ferry::device::cpu) held.emplace(gpu());
    for (int each = first; each < std::min(count, first + steps_at_once); ++each) step(each);
    held.reset();
    wait();
  }
}

template <class Step>
void take_steps(ferry::graph& graph, int count, Step step) {
  take_steps(count, step, [&graph] { graph.wait(); });
}

FERRY_KERNEL inline number stirred(number value, number addend) { return (31 * value + addend) % 10'007; }

FERRY_KERNEL inline void stir(size_t i, view<const number> from, view<number> to, number addend) {
  to[i] = stirred(from[i], addend);
}

/// Loops beside their serial reading. The result depends on the order and the value of each.
class stirring {
 public:
  stirring() { graph.write(from_, serial_); }

  void run(number addend) {
    graph.parallel_for(size, ferry::fn<stir>, from_, to_, addend);
    std::swap(from_, to_);
    for (number& each : serial_) each = stirred(each, addend);
  }

  /// Each has five loops, so the arrays change places from one to the next.
  void run_steps(int count) {
    take_steps(graph, count, [this](int /*number*/) {
      for (const number addend : {1, 2, 3, 2, 5}) run(addend);
    });
  }

  void run_as_task() {
    graph.submit(scale_and_add, 0, ferry::inout(to_), ferry::in(from_)).get();
    std::swap(from_, to_);
  }

  void check() { EXPECT_EQ(graph.read(from_), serial_); }

  ferry::graph graph{{gpu()}};

 private:
  ferry::array<number> from_ = graph.array<number>(size);
  ferry::array<number> to_ = graph.array<number>(size);
  std::vector<number> serial_ = counting(size);
};

FERRY_KERNEL inline void tick(size_t i, view<number> clock) { clock[i] += 1; }

/// The first runs are timed, and so are never replayed.
FERRY_KERNEL inline bool is_refused(number time, number period) { return time > 90 && time % period == 0; }

FERRY_KERNEL inline void read_clock(size_t i, view<const number> clock, view<number> to, number period) {
  to[i] = clock[i];
  if (is_refused(clock[i], period)) ferry::fail("the time is refused", static_cast<size_t>(clock[i]));
}

/// Two loops of a step fail now and then, each by itself, and one more reads what the second writes.
inline void check_that_each_failure_has_its_loop() {
  constexpr int steps = 160;
  constexpr number often = 3;
  constexpr number seldom = 37;
  ferry::graph graph({gpu()});
  const auto clock = graph.array<number>(size);
  const auto first = graph.array<number>(size);
  const auto second = graph.array<number>(size);
  const auto copied = graph.array<number>(size);

  struct outcome {
    ferry::future<void> done;
    number time;
    number period;
  };
  std::vector<outcome> outcomes;
  const auto submit = [&](int step) {
    const auto expect = [&](ferry::future<void> done, number period) {
      outcomes.push_back({std::move(done), step + 1, period});
    };
    expect(graph.parallel_for(size, ferry::fn<tick>, clock), steps + 1);
    expect(graph.parallel_for(size, ferry::fn<read_clock>, clock, ferry::out(first), often), often);
    expect(graph.parallel_for(size, ferry::fn<read_clock>, clock, ferry::out(second), seldom), seldom);
    expect(graph.parallel_for(size, ferry::fn<stir>, second, ferry::out(copied), 0), seldom);
  };
  const auto collect = [&] {
    for (outcome& each : std::exchange(outcomes, {})) {
      const std::string failure = "the time is refused, at index " + std::to_string(each.time) + " ";
      EXPECT_CONTAINS(message_of([&] { each.done.get(); }),
                      is_refused(each.time, each.period) ? failure : "nothing was thrown");
    }
  };
  take_steps(steps, submit, collect);
  EXPECT_EQ(graph.read(copied), std::vector<number>(size, stirred(steps, 0)));
}

}  // namespace repeated_steps
