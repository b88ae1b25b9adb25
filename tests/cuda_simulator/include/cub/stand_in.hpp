// Stands in for the calls of CUB that ferry makes. Each is a standard algorithm in a kernel of one thread, and keeps
// the rules of the real call: it asks for temporary memory, computes in the operator's type, and may end in either
// half of a double buffer.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstring>
#include <functional>
#include <numeric>
#include <type_traits>
#include <vector>

#define CUB_VERSION 300000

namespace cub {
namespace stand_in {

template <class Work>
cudaError_t run(void* memory, std::size_t& bytes, cudaStream_t stream, const Work& work) {
  constexpr std::size_t needed = 700;
  if (memory == nullptr) {
    bytes = needed;
    return cudaSuccess;
  }
  if (bytes < needed) return CUDA_ERROR_INVALID_VALUE;
  return simulator::launch(1, 1, stream, [=] {
    std::memset(memory, 0xff, needed);
    work();
  });
}

/// The places of the keys, in their sorted order.
template <class Key, class Less>
std::vector<std::size_t> order_of(const Key* keys, std::int64_t count, const Less& less) {
  std::vector<std::size_t> order(static_cast<std::size_t>(count));
  std::iota(order.begin(), order.end(), 0);
  const std::function<bool(std::size_t, std::size_t)> by_key = [&](auto i, auto j) {
    return i < j ? !less(keys[j], keys[i]) : less(keys[i], keys[j]);
  };
  std::sort(order.begin(), order.end(), by_key);
  return order;
}

template <class T>
void gather(const std::vector<std::size_t>& order, const T* from, T* to) {
  const std::vector<T> unsorted(from, from + order.size());
  for (const std::size_t place : order) *to++ = unsorted[place];
}

/// A NaN goes beyond the infinity of its sign.
template <class Key>
bool is_less_by_bits(Key first, Key second) {
  const auto end_for = [](Key key) { return std::isnan(key) ? std::copysign(1.0, static_cast<double>(key)) : 0; };
  return end_for(first) != end_for(second) ? end_for(first) < end_for(second) : first < second;
}

}  // namespace stand_in

struct DeviceScan {
  template <class From, class To, class Operator>
  static cudaError_t InclusiveScan(void* memory, std::size_t& bytes, const From* from, To* to, Operator combine,
                                   std::int64_t count, cudaStream_t stream) {
    using total = std::invoke_result_t<Operator, From, From>;
    return stand_in::run(memory, bytes, stream, [=] {
      to[0] = static_cast<total>(from[0]);
      std::inclusive_scan(from + 1, from + count, to + 1, combine, static_cast<total>(from[0]));
    });
  }

  template <class From, class To, class Operator, class First>
  static cudaError_t ExclusiveScan(void* memory, std::size_t& bytes, const From* from, To* to, Operator combine,
                                   First first, std::int64_t count, cudaStream_t stream) {
    return stand_in::run(memory, bytes, stream, [=] {
      std::invoke_result_t<Operator, First, From> total = first;
      for (std::int64_t i = 0; i < count; ++i) to[i] = std::exchange(total, combine(total, from[i]));
    });
  }
};

struct DeviceSelect {
  template <class T, class Predicate>
  static cudaError_t If(void* memory, std::size_t& bytes, const T* from, T* to, std::int64_t* kept, std::int64_t count,
                        Predicate keep, cudaStream_t stream) {
    if (from == to) return CUDA_ERROR_INVALID_VALUE;
    return stand_in::run(memory, bytes, stream, [=] { *kept = std::copy_if(from, from + count, to, keep) - to; });
  }
};

template <class T>
struct DoubleBuffer {
  DoubleBuffer(T* current, T* alternate) : d_buffers{current, alternate} {}

  T* Current() { return d_buffers[selector]; }

  T* d_buffers[2];
  int selector = 0;
};

struct DeviceRadixSort {
  template <class Key, class Value>
  static cudaError_t SortPairs(void* memory, std::size_t& bytes, DoubleBuffer<Key>& keys, DoubleBuffer<Value>& values,
                               std::int64_t count, int begin_bit, int end_bit, cudaStream_t stream) {
    if (begin_bit != 0 || end_bit != 8 * sizeof(Key)) return CUDA_ERROR_INVALID_VALUE;
    const Key* const given_keys = keys.Current();
    const Value* const given_values = values.Current();
    if (memory != nullptr && count % 2 == 1) keys.selector = values.selector = 1;
    return stand_in::run(memory, bytes, stream, [=, to_keys = keys.Current(), to_values = values.Current()] {
      const std::vector<std::size_t> order = stand_in::order_of(given_keys, count, stand_in::is_less_by_bits<Key>);
      stand_in::gather(order, given_keys, to_keys);
      if (given_values != nullptr) stand_in::gather(order, given_values, to_values);
    });
  }

  template <class Key>
  static cudaError_t SortKeys(void* memory, std::size_t& bytes, DoubleBuffer<Key>& keys, std::int64_t count,
                              int begin_bit, int end_bit, cudaStream_t stream) {
    DoubleBuffer<Key> none(nullptr, nullptr);
    return SortPairs(memory, bytes, keys, none, count, begin_bit, end_bit, stream);
  }
};

struct DeviceMergeSort {
  template <class Key, class Value, class Less>
  static cudaError_t StableSortPairs(void* memory, std::size_t& bytes, Key* keys, Value* values, std::int64_t count,
                                     Less less, cudaStream_t stream) {
    return stand_in::run(memory, bytes, stream, [=] {
      const std::vector<std::size_t> order = stand_in::order_of(keys, count, less);
      stand_in::gather(order, keys, keys);
      if (values != nullptr) stand_in::gather(order, values, values);
    });
  }

  template <class Key, class Less>
  static cudaError_t StableSortKeys(void* memory, std::size_t& bytes, Key* keys, std::int64_t count, Less less,
                                    cudaStream_t stream) {
    return StableSortPairs(memory, bytes, keys, static_cast<Key*>(nullptr), count, less, stream);
  }
};

}  // namespace cub
