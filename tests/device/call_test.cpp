// A device is a target like any other.
#include "device/devices.hpp"

#include <algorithm>
#include <set>

namespace {

using namespace support;

class device_calls : public needs_device {};

TEST_F(device_calls, every_process_lists_the_same_devices) {
  const std::vector<ferry::target> found = ferry::targets(tested_kind());
  EXPECT_TRUE(std::is_sorted(found.begin(), found.end()));
  for (const ferry::target where : {a(), c(), gpu()}) {
    EXPECT_EQ(ferry::call(where, ferry::targets, tested_kind()), found);
  }
  for (const ferry::target each : found) {
    const ferry::target_info about = each.info();
    EXPECT_EQ(each.kind(), tested_kind());
    EXPECT_GT(each.id(), c().id());
    EXPECT_TRUE(about.cores > 0 && about.memory > 0 && !about.name.empty() && !about.isa.empty());
    EXPECT_EQ(ferry::call(each, ferry::this_target), each);
    const ferry::target driver =
        about.process == 0 ? ferry::host() : ferry::targets().at(std::size_t(about.process - 1));
    EXPECT_EQ(ferry::call(each, getpid), ferry::call(driver, getpid));
  }
}

TEST_F(device_calls, devices_are_with_the_processes_that_the_mapping_names) {
  const char* const setting = std::getenv("FERRY_DEVICE_MAPPING");
  const bool has_launcher = std::getenv("FERRY_TRANSPORT") != nullptr;
  const bool is_spread = setting != nullptr ? std::string_view(setting) == "rank" : has_launcher;
  std::set<int> owners;
  for (const ferry::target each : ferry::targets(tested_kind())) owners.insert(each.info().process);
  EXPECT_TRUE(owners.contains(is_spread ? a().id() : 0));
  EXPECT_EQ(owners.size() > 1, is_spread && gpu() != last_gpu());
}

TEST_F(device_calls, each_process_has_a_local_device_which_is_its_own_if_it_drives_any) {
  const std::vector<ferry::target> found = ferry::targets(tested_kind());
  std::set<ferry::target> used;
  for (const ferry::target process : {ferry::host(), a(), b(), c()}) {
    const ferry::target local = ferry::call(process, ferry::local_target, tested_kind());
    const auto driven = std::ranges::find(found, process.id(), [](ferry::target each) { return each.info().process; });
    EXPECT_TRUE(driven == found.end() || local == *driven);
    EXPECT_EQ(local.kind(), tested_kind());
    EXPECT_EQ(ferry::call(process, ferry::local_target, ferry::device::cpu), process);
    used.insert(local);
  }
  EXPECT_EQ(used.size(), std::min<std::size_t>(found.size(), 4));
}

TEST_F(device_calls, calls_and_copies_on_a_buffer_keep_their_order) {
  constexpr std::size_t count = 3000;
  const ferry::buffer<number> y(gpu(), count);
  const ferry::buffer<number> x(gpu(), count);
  std::vector<std::vector<number>> inputs;
  std::vector<ferry::future<void>> copies;
  std::vector<number> expected(count);
  for (number round = 0; round < 40; ++round) {
    const number factor = round % 3 - 1;
    inputs.push_back(counting(count, round));
    copies.push_back(ferry::copy_async(inputs.back(), x));
    ferry::post(gpu(), scale_and_add, factor, y, x);
    for (std::size_t i = 0; i < count; ++i) expected[i] = factor * expected[i] + inputs.back()[i];
  }
  EXPECT_EQ(contents(y), expected);
}

TEST_F(device_calls, local_data_arrives_in_device_memory) {
  for (const std::size_t count : {0U, 5U, 16'384U, 200'000U}) {
    const ferry::buffer<number> y(gpu(), count);
    ferry::post(gpu(), scale_and_add, 0, y, counting(count, 7));
    EXPECT_TRUE(contents(y) == counting(count, 7)) << count;
  }
  const std::vector<std::string> words{"stay", "on the host"};
  EXPECT_EQ(ferry::call(gpu(), [](std::span<const std::string> sent) { return sent.back(); }, words), "on the host");
}

TEST_F(device_calls, more_calls_than_are_held_at_once_all_run) {
  const ferry::buffer<number> y(gpu(), 8);
  const ferry::buffer<number> x(gpu(), 8);
  ferry::copy(std::vector<number>(8, 1), x);
  for (int i = 0; i < 3000; ++i) ferry::post(gpu(), scale_and_add, 1, y, x);
  EXPECT_EQ(contents(y), std::vector<number>(8, 3000));
}

number last_of_sum(std::span<const number> x) {
  const ferry::buffer<number> y(ferry::this_target(), x.size());
  ferry::copy(x, y);
  ferry::call(ferry::this_target(), scale_and_add, 1, y, read_span(x));
  return contents(y).back();
}

bool is_on_device(std::span<const number> x) {
  return message_of([x] { ferry::call(a(), read_span, x); }).find("cannot be sent as an argument") != std::string::npos;
}

TEST_F(device_calls, map_and_collectives_take_devices_beside_cpus) {
  const std::vector<ferry::target> mixed{gpu(), b(), last_gpu(), a()};
  const std::vector<std::vector<number>> inputs(20, counting(100));
  EXPECT_EQ(ferry::map(mixed, last_of_sum, inputs), std::vector<number>(20, 198));
  EXPECT_EQ(ferry::map({gpu()}, is_on_device, inputs), std::vector<bool>(20, true));
  EXPECT_EQ(ferry::broadcast(mixed, ferry::this_target), mixed);
  EXPECT_EQ(ferry::broadcast(mixed, is_on_device, counting(9)), (std::vector<bool>{true, false, true, false}));
  EXPECT_EQ(ferry::reduce(mixed, std::plus<>{}, last_of_sum, counting(11)), 80);
}

TEST_F(device_calls, a_call_runs_while_the_caller_and_every_cpu_target_compute) {
  const busy_target first(a());
  const busy_target second(b());
  const flag ran = flag::make();
  const ferry::buffer<number> y(gpu(), 4);
  const std::vector<number> start = counting(4);
  const ferry::future<void> filled = ferry::copy_async(start, y);
  ferry::post(
      gpu(),
      [ran](std::span<number> /*after the copy*/) {
        if (ferry::async(c(), [] { return 2; }).then([](int two) { return two + 1; }).get() == 3) ran.raise();
      },
      y);
  EXPECT_NO_THROW(ran.await());
}

TEST_F(device_calls, copies_and_allocations_proceed_while_a_call_runs) {
  const busy_target device(gpu());
  const ferry::buffer<number> y(gpu(), 100'000);
  ferry::copy(counting(y.size()), y);
  EXPECT_TRUE(contents(y) == counting(y.size()));
}

TEST_F(device_calls, a_future_is_ready_while_the_next_call_still_runs) {
  const ferry::buffer<number> y(gpu(), 100'000);
  const flag release = flag::make();
  busy_target device(gpu());  // So that the two start back to back.
  ferry::future<void> first = ferry::async(gpu(), scale_and_add, 2, y, y);
  ferry::future<void> second = ferry::async(gpu(), [release] { release.await(); });
  device.release();
  EXPECT_TRUE(first.wait_for(30s));
  release.raise();
  second.get();
}

TEST_F(device_calls, a_cpu_target_and_a_device_can_call_each_other_back) {
  const auto there_and_back = [](ferry::target device) {
    return ferry::call(
        device, [](ferry::target caller) { return ferry::call(caller, ferry::this_target); }, ferry::this_target());
  };
  EXPECT_EQ(there_and_back(gpu()), ferry::host());
  EXPECT_EQ(ferry::call(c(), there_and_back, gpu()), c());
  EXPECT_EQ(ferry::call(last_gpu(), there_and_back, gpu()), last_gpu());
}

int posts_seen = 0;

TEST_F(device_calls, what_a_call_posts_back_has_run_when_its_result_is_seen) {
  for (int sent = 1; sent <= 200; ++sent) {
    ferry::call(gpu(), [] { ferry::post(ferry::host(), [] { ++posts_seen; }); });
    ASSERT_EQ(posts_seen, sent);
  }
}

TEST_F(device_calls, errors_reach_the_caller_and_leave_the_device_usable) {
  const ferry::buffer<number> y(gpu(), 4);
  const auto fail_after_a_kernel = [](std::span<number> values) {
    scale_and_add(2, values, values);
    throw std::domain_error("no");
  };
  EXPECT_EQ(message_of<std::domain_error>([&] { ferry::call(gpu(), fail_after_a_kernel, y); }), "no");
  EXPECT_CONTAINS(message_of([&] { ferry::call(a(), read_span, y); }), "cannot fill a span in a call on target 1");
  EXPECT_CONTAINS(message_of([&] { ferry::call(ferry::host(), read_span, y); }), "cannot fill a span");
  std::vector<number> local(4, 1);
  EXPECT_THROW(ferry::call(gpu(), read_span, y), std::domain_error);
  EXPECT_THROW(ferry::copy(y, local), std::domain_error);
  ferry::copy(local, y);
  EXPECT_EQ(ferry::call(gpu(), read_span, y), std::vector<number>(4, 1));
}

TEST_F(device_calls, a_queued_call_can_be_cancelled) {
  const busy_target device(gpu());
  ferry::future<int> queued = ferry::async(gpu(), [] { return 1; });
  queued.cancel();
  EXPECT_THROW(queued.get(), ferry::cancelled);
}

class device_resident {
 public:
  explicit device_resident(flag on_end) : on_end_(on_end) {}
  device_resident(const device_resident&) = delete;
  device_resident& operator=(const device_resident&) = delete;
  ~device_resident() {
    if (ferry::this_target() == home_) on_end_.raise();
  }

  [[nodiscard]] ferry::target home() const { return home_; }

 private:
  flag on_end_;
  ferry::target home_ = ferry::this_target();
};

TEST_F(device_calls, a_remote_object_lives_and_ends_on_its_device) {
  const flag ended = flag::make();
  {
    const auto object = ferry::make_remote<device_resident>(gpu(), ended);
    EXPECT_EQ(object.target(), gpu());
    EXPECT_EQ(ferry::call(object, &device_resident::home), gpu());
  }
  EXPECT_NO_THROW(ended.await());
}

}  // namespace
