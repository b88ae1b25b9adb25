// Scans and sorts on all cores. A measure is "way/work/type", and the way is "ferry", "serial" or "parallel".
#include "measurement_server.hpp"

#include <ferry/algorithms.hpp>

#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <execution>
#include <numeric>
#include <random>
#include <span>

namespace {

template <class T>
void fill_randomly(std::span<T> numbers) {
  static std::mt19937_64 random;
  for (T& each : numbers) {
    if constexpr (std::is_floating_point_v<T>) {
      each = std::uniform_real_distribution<T>(-1, 1)(random);
    } else {
      each = static_cast<T>(random());
    }
  }
}

template <class T>
double time_scan(const bench::request& request) {
  static std::vector<T> from;
  static std::vector<T> to;
  from.resize(request.size, 1);
  to.resize(request.size);
  return bench::seconds_each(request.count, [&] {
    if (request.measure.starts_with("ferry")) {
      ferry::inclusive_scan(from, to);
    } else if (request.measure.starts_with("serial")) {
      std::inclusive_scan(from.begin(), from.end(), to.begin());
    } else {
      std::inclusive_scan(std::execution::par, from.begin(), from.end(), to.begin());
    }
  });
}

/// Each repetition sorts other keys, so that no branch is learnt. `sort` takes the place of its first.
template <class Sort>
double seconds_per_sort(const bench::request& request, const Sort& sort) {
  const auto start = std::chrono::steady_clock::now();
  for (std::size_t i = 0; i < request.count; ++i) sort(i * request.size);
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  return elapsed.count() / static_cast<double>(request.count);
}

/// Equal keys cannot be told apart, so the baseline need not be stable.
template <class T>
double time_sort_of_keys(const bench::request& request, std::span<T> keys) {
  return seconds_per_sort(request, [&](std::size_t first) {
    const std::span<T> some = keys.subspan(first, request.size);
    if (request.measure.starts_with("ferry")) {
      ferry::sort(some);
    } else if (request.measure.starts_with("serial")) {
      std::sort(some.begin(), some.end());
    } else {
      std::sort(std::execution::par, some.begin(), some.end());
    }
  });
}

/// The baseline is given each key beside its value, which suits it best.
template <class T>
double time_sort_of_pairs(const bench::request& request, std::span<T> keys) {
  if (request.measure.starts_with("ferry")) {
    std::vector<T> values(keys.size());
    return seconds_per_sort(request, [&](std::size_t first) {
      ferry::sort(keys.subspan(first, request.size), std::span(values).subspan(first, request.size));
    });
  }
  struct item {
    bool operator<(const item& other) const { return key < other.key; }

    T key;
    T value;
  };
  std::vector<item> items(keys.size());
  for (std::size_t i = 0; i < keys.size(); ++i) items[i].key = keys[i];
  return seconds_per_sort(request, [&](std::size_t first) {
    const std::span<item> some = std::span(items).subspan(first, request.size);
    if (request.measure.starts_with("serial")) {
      std::stable_sort(some.begin(), some.end());
    } else {
      std::stable_sort(std::execution::par, some.begin(), some.end());
    }
  });
}

template <class T>
double time_algorithm(const bench::request& request) {
  if (request.measure.find("/scan/") != std::string::npos) return time_scan<T>(request);
  std::vector<T> keys(request.count * request.size);
  fill_randomly<T>(keys);
  const bool has_values = request.measure.find("/pairs/") != std::string::npos;
  return has_values ? time_sort_of_pairs<T>(request, keys) : time_sort_of_keys<T>(request, keys);
}

}  // namespace

int main() {
  bench::announce({getpid()});
  bench::serve([](const bench::request& request) {
    if (request.measure.ends_with("int32")) return time_algorithm<std::int32_t>(request);
    if (request.measure.ends_with("int64")) return time_algorithm<std::int64_t>(request);
    return time_algorithm<double>(request);
  });
}
