// The death of the process that drives a device. It needs a job of its own, with FERRY_DEVICE_MAPPING=rank.
#include "device/devices.hpp"

#include <csignal>

namespace {

using namespace support;

class device_loss : public needs_device {};

template <class Action>
ferry::target lost_in(Action action) {
  try {
    action();
  } catch (const ferry::target_lost& lost) {
    EXPECT_CONTAINS(lost.what(), "SIGKILL");
    return lost.target();
  }
  return {};
}

TEST_F(device_loss, fails_the_calls_and_copies_of_the_device_and_map_goes_on) {
  const ferry::buffer<number> x(gpu(), 3'000'000);
  ferry::graph graph({gpu(), c()});
  const auto u = graph.array<number>("u", 8);
  graph.write(u, counting(8));
  graph.submit({.target = gpu()}, scale_and_add, 1, ferry::inout(u.slice(0, 4)), ferry::in(u.slice(4, 4))).get();

  EXPECT_EQ(lost_in([] { ferry::call(gpu(), [] { raise(SIGKILL); }); }), gpu());
  EXPECT_EQ(lost_in([] { ferry::call(gpu(), getpid); }), gpu());
  EXPECT_EQ(lost_in([&] { contents(x); }), gpu());
  EXPECT_EQ(lost_in([] { ferry::buffer<number>(gpu(), 1); }), gpu());
  EXPECT_EQ(ferry::map({gpu(), c()}, [](number i) { return i + 1; }, counting(9)), counting(9, 1));
  EXPECT_CONTAINS(message_of<ferry::target_lost>([&] { graph.read(u); }), "Lost with it: u[0:4]");
  EXPECT_EQ(graph.submit(read_span, ferry::in(u.slice(4, 4))).get(), counting(4, 4));
}

}  // namespace
