// For tests of devices. `TEST_DEVICE` names the kind, and the same tests run on each.
#pragma once

#include "support/job.hpp"

#if defined(TEST_HAS_OPENCL)
#include <ferry/opencl.hpp>
#endif

#include <cstdint>
#include <cstdlib>
#include <numeric>
#include <span>
#include <vector>

namespace support {

using number = std::int32_t;

inline ferry::device tested_kind() {
  const char* const setting = std::getenv("TEST_DEVICE");
  for (const ferry::device kind : {ferry::device::cuda, ferry::device::opencl, ferry::device::emulated}) {
    if (setting != nullptr && std::string_view(setting) == name_of(kind)) return kind;
  }
  return ferry::device::cpu;
}

inline ferry::target gpu() { return ferry::targets(tested_kind()).front(); }

/// Another, if there are two.
inline ferry::target last_gpu() { return ferry::targets(tested_kind()).back(); }

class needs_device : public testing::Test {
 protected:
  void SetUp() override {
    if (ferry::targets(tested_kind()).empty()) GTEST_SKIP() << ferry::why_missing(tested_kind()).at(0);
  }
};

/// For tests of kernels, which run on CPUs too.
class needs_kernels : public needs_device {
 protected:
  static std::vector<ferry::target> places() {
    if (tested_kind() == ferry::device::cpu) return {ferry::host(), a()};
    return {gpu()};
  }
};

inline std::vector<number> counting(std::size_t count, number first = 0) {
  std::vector<number> numbers(count);
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

template <class Buffer>
auto contents(const Buffer& buffer) {
  std::vector<typename Buffer::value_type> values(buffer.size());
  ferry::copy(buffer, values);
  return values;
}

/// `y = factor * y + x`, on any kind of target.
inline void scale_and_add(number factor, std::span<number> y, std::span<const number> x) {
#if defined(TEST_HAS_OPENCL)
  static const ferry::opencl_kernel kernel(R"(
      kernel void scale_and_add(int factor, global int* y, global const int* x) {
        const size_t i = get_global_id(0);
        y[i] = factor * y[i] + x[i];
      })",
                                           "scale_and_add");
  if (ferry::this_target().kind() == ferry::device::opencl) return kernel(y.size(), factor, y, x);
#endif
  ferry::parallel_for(y.size(), [=] FERRY_KERNEL(std::size_t i) { y[i] = factor * y[i] + x[i]; });
}

/// In a call on any kind of target.
inline std::vector<number> read_span(std::span<const number> values) {
  std::vector<number> read(values.size());
  ferry::copy(values, read);
  return read;
}

}  // namespace support
