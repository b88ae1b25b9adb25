#pragma once

#include "support/job.hpp"

#include <numeric>
#include <span>
#include <vector>

namespace graph_test {

using namespace support;
using ferry::in;
using ferry::inout;
using ferry::out;
using numbers = std::vector<int>;

inline void set_to(std::span<int> values, int value) { std::fill(values.begin(), values.end(), value); }
inline void add_to(std::span<int> values, int amount) {
  for (int& each : values) each += amount;
}
inline int sum_of(std::span<const int> values) { return std::accumulate(values.begin(), values.end(), 0); }
inline void diverge(std::span<int> /*values*/) { throw std::domain_error("diverged"); }
inline void await_flag(flag gate, std::span<int> /*values*/) { gate.await(); }
inline int target_id() { return ferry::this_target().id(); }

}  // namespace graph_test
