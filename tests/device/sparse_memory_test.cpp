// `accelerator::take_pages`, on two devices that the test opens itself.
#include "device/accelerator.hpp"
#include "device/devices.hpp"

#include <future>

namespace sparse_memory_test {

using namespace support;
using ferry::detail::accelerator;
using ferry::detail::index_interval;
using ferry::detail::strided_bytes;
using block = std::shared_ptr<std::byte>;

bool is_emulated() { return tested_kind() == ferry::device::emulated; }

class sparse_memory : public needs_device {
 protected:
  void SetUp() override {
    if (!is_emulated() && tested_kind() != ferry::device::cuda) GTEST_SKIP() << "it is for CUDA and emulated GPUs";
    needs_device::SetUp();
  }

  /// All numbers are of pages.
  block take(accelerator& device, std::size_t size, std::vector<index_interval> ranges) const {
    for (index_interval& range : ranges) range = {range.begin * page_, range.end * page_};
    return device.take_pages(size * page_, ranges, "a test");
  }

  /// The numbers in some of its pages.
  [[nodiscard]] std::span<number> pages_of(const block& memory, std::size_t first, std::size_t count = 1) const {
    return {reinterpret_cast<number*>(memory.get() + first * page_), count * page_ / sizeof(number)};
  }

  static void copy(std::span<number> from, accelerator* from_device, std::span<number> to, accelerator* to_device) {
    const auto outcome = std::make_shared<std::promise<std::exception_ptr>>();
    accelerator* const copier = to_device != nullptr ? to_device : from_device;
    copier->copy(strided_bytes::of(std::as_writable_bytes(from)), from_device,
                 strided_bytes::of(std::as_writable_bytes(to)), to_device,
                 [outcome](const std::exception_ptr& error) { outcome->set_value(error); });
    if (const std::exception_ptr error = outcome->get_future().get()) std::rethrow_exception(error);
  }

  static std::vector<number> read(accelerator& device, std::span<number> from) {
    std::vector<number> values(from.size());
    copy(from, &device, values, nullptr);
    return values;
  }

  /// As a call on the device would.
  template <class Kernel>
  static void run_kernel(accelerator& device, std::size_t count, Kernel kernel) {
    const auto call = [&] {
      device.serve_on_this_thread([] {});
      device.driver().make_current();
      ferry::parallel_for(count, kernel);
      device.wait_for_kernels();
    };
    std::async(std::launch::async, call).get();
  }

  static void fill_in_a_kernel(accelerator& device, std::span<number> to, number value) {
    run_kernel(device, to.size(), [=](std::size_t i) { to[i] = value; });
  }

  std::size_t page_ = ferry::detail::back_end_of(tested_kind()).page_size;
  accelerator one_{tested_kind(), 0, {"one", nullptr}};
  accelerator other_{tested_kind(), 1, {"the other", nullptr}};
};

/// For a device that does leave out pages.
class sparse_limits : public sparse_memory {
 protected:
  std::size_t capacity() { return one_.driver().total_memory() / page_; }
};

TEST_F(sparse_memory, starts_as_zeros_and_takes_kernels) {
  for (const number value : {7, 8}) {
    const block memory = take(one_, 9, {{1, 2}, {2, 3}, {8, 9}});
    const std::span<number> joined = pages_of(memory, 1, 2);
    EXPECT_TRUE(one_.holds(std::as_bytes(joined)));
    EXPECT_TRUE(read(one_, joined) == std::vector<number>(joined.size()));
    const std::span<number> end = pages_of(memory, 8).last(100);
    EXPECT_EQ(read(one_, end), std::vector<number>(100));
    fill_in_a_kernel(one_, end, value);
    EXPECT_EQ(read(one_, end), std::vector<number>(100, value));
  }
}

TEST_F(sparse_memory, is_copied_between_devices_whether_taken_before_their_first_copy_or_after) {
  for (const number first : {1, 2}) {
    const block from = take(one_, 3, {{2, 3}});
    const block to = take(other_, 3, {{1, 2}});
    std::vector<number> values = counting(page_ / sizeof(number), first);
    copy(values, nullptr, pages_of(from, 2), &one_);
    copy(pages_of(from, 2), &one_, pages_of(to, 1), &other_);
    EXPECT_TRUE(read(other_, pages_of(to, 1)) == values);
  }
}

TEST_F(sparse_memory, may_end_within_a_page_or_have_no_pages) {
  for (const std::size_t first : {0U, 1U}) {
    const index_interval rest{first * page_, 2 * page_};
    const block memory = one_.take_pages(page_ + sizeof(number), {&rest, 1}, "a test");
    EXPECT_EQ(read(one_, pages_of(memory, 1).first(1)), std::vector<number>{0});
  }
  EXPECT_NE(take(one_, 2, {}), nullptr);
}

TEST_F(sparse_limits, only_its_pages_count_against_the_device_and_only_while_it_lives) {
  const std::size_t size = 3 * capacity();
  const index_interval most{size - capacity() / 8 * 5, size};
  block first = take(one_, size, {most});
  const std::string message = message_of([&] { take(one_, size, {{0, 1}, most}); });
  EXPECT_CONTAINS(message, "out of device memory");
  EXPECT_CONTAINS(message, "for a test on one");
  first.reset();
  const block second = take(one_, size, {most});
  EXPECT_EQ(read(one_, pages_of(second, size - 1).last(1)), std::vector<number>{0});
}

TEST_F(sparse_limits, a_touch_of_a_page_that_is_left_out_is_an_error) {
  const block memory = take(one_, 3, {{0, 1}, {2, 3}});
  EXPECT_CONTAINS(message_of([&] { read(one_, pages_of(memory, 0, 2)); }), "copy");
  if (!is_emulated()) return;  // A GPU would be lost.
  EXPECT_CONTAINS(message_of([&] { fill_in_a_kernel(one_, pages_of(memory, 1), 1); }),
                  "memory that is not the device's");
}

using emulated_sparse_memory = sparse_limits;

TEST_F(emulated_sparse_memory, a_kernel_may_touch_more_separate_pages_than_a_process_can_have_mappings) {
  constexpr std::size_t count = 35'000;
  if (capacity() < 2 * count) GTEST_SKIP() << "the device has too few pages";
  std::vector<index_interval> every_other(count);
  for (std::size_t i = 0; i < count; ++i) every_other[i] = {2 * i, 2 * i + 1};
  const block memory = take(one_, 2 * count, every_other);
  const std::span<const number> all = pages_of(memory, 0, 2 * count);
  const std::size_t stride = all.size() / count;
  const auto check_zero = [=](std::size_t i) {
    if (all[i * stride] != 0) ferry::fail("not zero", i);
  };
  EXPECT_NO_THROW(run_kernel(one_, count, check_zero));
}

}  // namespace sparse_memory_test
