// Spans of a device's memory that come by `fields` and by `local()`.
#include "device/devices.hpp"

namespace span_test {

using namespace support;

class device_spans : public needs_device {};

struct update {
  number factor;
  std::span<number> y;
  std::span<const number> x;
};

void apply_update(const update& u) { scale_and_add(u.factor, u.y, u.x); }

TEST_F(device_spans, buffers_and_local_data_fill_the_fields_of_a_struct) {
  const ferry::buffer<number> y(gpu(), 3);
  const ferry::buffer<number> x(gpu(), 3);
  ferry::copy(counting(3, 1), x);
  ferry::post(gpu(), apply_update, ferry::fields(0, y, x));
  ferry::post(gpu(), apply_update, ferry::fields(10, y, counting(3)));
  EXPECT_EQ(contents(y), (std::vector<number>{10, 21, 32}));
}

class running_sum {
 public:
  explicit running_sum(update first) : sums_(ferry::this_target(), first.x.size()) {
    apply_update(first);
    add(first.y);
  }

  void add(std::span<const number> x) { scale_and_add(1, sums_.local(), x); }
  [[nodiscard]] std::vector<number> sums() const { return contents(sums_); }

 private:
  ferry::buffer<number> sums_;
};

TEST_F(device_spans, an_object_keeps_its_data_on_the_device) {
  const ferry::buffer<number> y(gpu(), 2);
  const auto object = ferry::make_remote<running_sum>(gpu(), ferry::fields(0, y, counting(2, 1)));
  ferry::post(object, &running_sum::add, counting(2, 10));
  EXPECT_EQ(ferry::call(object, &running_sum::sums), (std::vector<number>{11, 13}));
}

TEST_F(device_spans, the_cpu_and_its_device_cannot_take_each_others) {
  const ferry::buffer<number> on_device(gpu(), 1);
  const ferry::buffer<number> on_host(ferry::host(), 1);
  const auto size_of = [](ferry::buffer_slice<number> x) { return x.local().size(); };
  EXPECT_EQ(ferry::call(gpu(), size_of, on_device), 1U);
  EXPECT_CONTAINS(message_of([&] { size_of(on_device); }), "buffer's target()");
  EXPECT_CONTAINS(message_of([&] { ferry::call(gpu(), size_of, on_host); }), "buffer's target()");
}

TEST_F(device_spans, a_dropped_buffer_lasts_until_its_kernels_have_run) {
  constexpr std::size_t count = 100'000;
  constexpr number rounds = 20;
  const auto add_through_temporaries = [](std::span<number> y, std::span<const number> x) {
    for (number round = 0; round < rounds; ++round) {
      const ferry::buffer<number> temporary(ferry::this_target(), x.size());
      scale_and_add(1, temporary.local(), x);
      scale_and_add(1, y, temporary.local());
    }
  };
  const ferry::buffer<number> y(gpu(), count);
  ferry::call(gpu(), add_through_temporaries, y, std::vector<number>(count, 1));
  EXPECT_TRUE(contents(y) == std::vector<number>(count, rounds));
}

}  // namespace span_test
