// Scans, sorts and `copy_if` on CUDA, by CUB.
#pragma once

#include <ferry/detail/device/algorithm_arguments.hpp>
#include <ferry/detail/device/cpu_sort.hpp>
#include <ferry/detail/device/cuda_launch.hpp>
#include <ferry/scratch.hpp>

// At -O1, g++ takes an empty member of CUB's for an uninitialised one.
#pragma GCC diagnostic push
#if !defined(__clang__)
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <cub/device/device_merge_sort.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>
#include <cub/version.cuh>
#include <cuda/std/functional>
#pragma GCC diagnostic pop

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <type_traits>

namespace ferry::detail {

/// Before CUB 2.8, not all of these algorithms take a larger count.
using cub_count = std::conditional_t<CUB_VERSION >= 200800, std::int64_t, int>;

inline cub_count count_for_cub(const kernel_site& site, std::size_t count) {
  if (sizeof(cub_count) == sizeof(int) && count > 0x7fff'ffff) throw_too_long_for_cub(site, count);
  return static_cast<cub_count>(count);
}

// A step is a function object that queues some work: it takes a `cuda_launch`, and returns a `cudaError_t`.

/// Queues the steps as one kernel. With a result, the last step must reply, and this waits for it.
template <class... Steps>
void run_steps_on_cuda(const kernel_site& site, void* result, std::size_t result_size, const Steps&... steps) {
  const auto queue_all = [&](const cuda_launch& where) {
    int status = 0;
    ((status = status == 0 ? static_cast<int>(steps(where)) : status), ...);
    if (status != 0) cudaGetLastError();  // It is reported as an exception, and not to the user's next check.
    return status;
  };
  const auto launch = [](const void* work, const cuda_launch& where) {
    return (*static_cast<decltype(&queue_all)>(work))(where);
  };
  queue_on_cuda(site, &queue_all, launch, result, result_size);
}

/// `call(memory, bytes, stream)`, with the temporary memory that it asks for when that is null.
template <class Call>
class cub_step {
 public:
  explicit cub_step(const Call& call) : call_(call) {
    std::size_t bytes = 0;
    status_ = call_(nullptr, bytes, nullptr);
    memory_ = scratch<std::byte>(bytes + 1);
  }

  cudaError_t operator()(const cuda_launch& where) const {
    std::size_t bytes = memory_.size();
    if (status_ != cudaSuccess) return status_;
    return call_(memory_.span().data(), bytes, static_cast<cudaStream_t>(where.stream));
  }

 private:
  Call call_;
  cudaError_t status_;
  scratch<std::byte> memory_;
};

template <class Kernel>
auto loop_step(std::size_t count, const Kernel& kernel) {
  return [loop = cuda_loop<shape<1>, Kernel>{shape<1>(count), kernel, {}}](const cuda_launch& where) {
    return launch_loop<shape<1>, Kernel>(&loop, where);
  };
}

template <class T>
cudaError_t copy_on_cuda(T* to, const T* from, std::size_t count, cudaStream_t stream) {
  if (to == from || count == 0) return cudaSuccess;
  return cudaMemcpyAsync(to, from, count * sizeof(T), cudaMemcpyDeviceToDevice, stream);
}

template <class T>
auto copy_step(T* to, const T* from, std::size_t count) {
  return
      [=](const cuda_launch& where) { return copy_on_cuda(to, from, count, static_cast<cudaStream_t>(where.stream)); };
}

template <class Compute>
__global__ void reply_kernel(const Compute compute, cuda_mailbox* mailbox, std::uint32_t number) {
  send_reply(mailbox, number, cuda_words<decltype(compute())>::of(compute()).words);
}

/// Sends `compute()` to the host through the mailbox, which is quicker than a copy and a wait for the stream.
template <class Compute>
auto reply_step(const Compute& compute) {
  return [compute](const cuda_launch& where) {
    return launch_kernel(reply_kernel<Compute>, {1, 1}, where, compute, where.mailbox, where.number);
  };
}

// Scans.

/// CUB computes in the type that this returns.
template <class T, class Operator>
struct cuda_scan_operator {
  __device__ T operator()(const T& first, const T& second) const {
    route_of_this_block() = failures;
    return static_cast<T>(apply_on_cuda(combine, first, second));
  }

  Operator combine;
  cuda_failure_route failures;
};

/// CUB has tuned its sums of numbers, which it knows by their operator.
template <class From, class T, class Operator>
auto operator_for_cub(const kernel_site& site, const Operator& combine) {
  constexpr bool is_sum = std::is_same_v<Operator, std::plus<>> || std::is_same_v<Operator, std::plus<T>>;
  if constexpr (is_sum && std::is_same_v<From, T> && std::is_arithmetic_v<T> && sizeof(T) >= sizeof(int)) {
    return ::cuda::std::plus<>{};
  } else {
    check_captures(site, captures_of(combine));
    check_captures(site, capture_list<T>{});
    return cuda_scan_operator<T, Operator>{combine, next_cuda_failure_route(site)};
  }
}

template <class From, class T, class Operator>
void inclusive_scan_on_cuda(const kernel_site& site, std::span<const From> from, std::span<T> to,
                            const Operator& operation) {
  if (from.empty()) return;
  const cub_count count = count_for_cub(site, from.size());
  const auto combine = operator_for_cub<From, T>(site, operation);
  const cub_step scan([&](void* memory, std::size_t& bytes, cudaStream_t stream) {
    return cub::DeviceScan::InclusiveScan(memory, bytes, from.data(), to.data(), combine, count, stream);
  });
  run_steps_on_cuda(site, nullptr, 0, scan);
}

template <class From, class T, class Operator>
struct cuda_scan_total {
  __device__ T operator()() const { return combine(*last_result, static_cast<T>(*last_element)); }

  const T* last_result;
  const From* last_element;
  Operator combine;
};

template <class From, class T, class Operator>
T exclusive_scan_on_cuda(const kernel_site& site, std::span<const From> from, std::span<T> to, const T& first,
                         const Operator& operation) {
  if (from.empty()) return first;
  const cub_count count = count_for_cub(site, from.size());
  auto combine = operator_for_cub<From, T>(site, operation);
  const cub_step scan([&](void* memory, std::size_t& bytes, cudaStream_t stream) {
    return cub::DeviceScan::ExclusiveScan(memory, bytes, from.data(), to.data(), combine, first, count, stream);
  });
  // In place, the scan overwrites the last element, which the total needs.
  const bool is_in_place = static_cast<const void*>(from.data()) == to.data();
  const scratch<From> saved(is_in_place ? 1 : 0);
  const From* const last = is_in_place ? saved.span().data() : &from.back();
  T total = first;
  run_steps_on_cuda(site, &total, sizeof total, copy_step(saved.span().data(), &from.back(), saved.size()), scan,
                    reply_step(cuda_scan_total<From, T, decltype(combine)>{&to.back(), last, combine}));
  return total;
}

// Selection.

template <class T, class Predicate>
struct cuda_predicate {
  __device__ bool operator()(const T& element) const {
    route_of_this_block() = failures;
    return static_cast<bool>(keep(element));
  }

  Predicate keep;
  cuda_failure_route failures;
};

struct cuda_kept_count {
  __device__ std::size_t operator()() const { return static_cast<std::size_t>(*count); }

  cub_count* count;
};

template <class From, class To>
struct cuda_copy_kept {
  __device__ void operator()(std::size_t i) const {
    if (i < count()) to[i] = static_cast<To>(kept[i]);
  }

  const From* kept;
  To* to;
  cuda_kept_count count;
};

/// CUB writes to scratch memory, unless `to` is sure to have room, lies elsewhere, and has the same type.
template <class From, class To, class Predicate>
std::size_t copy_if_on_cuda(const kernel_site& site, std::span<const From> from, std::span<To> to,
                            const Predicate& predicate) {
  if (from.empty()) return 0;
  check_captures(site, captures_of(predicate));
  check_captures(site, capture_list<From>{});
  const cub_count count = count_for_cub(site, from.size());
  const std::size_t room = to.size() < from.size() ? to.size() : from.size();
  const bool is_in_place = static_cast<const void*>(from.data()) == to.data();
  const bool is_direct = std::is_same_v<From, To> && room == from.size() && !is_in_place;
  const scratch<From> staging(is_direct ? 0 : from.size());
  From* const kept = is_direct ? reinterpret_cast<From*>(to.data()) : staging.span().data();
  const scratch<cub_count> counter(1);
  const cuda_kept_count kept_count{counter.span().data()};

  const cuda_predicate<From, Predicate> keep{predicate, next_cuda_failure_route(site)};
  const cub_step select([&](void* memory, std::size_t& bytes, cudaStream_t stream) {
    return cub::DeviceSelect::If(memory, bytes, from.data(), kept, kept_count.count, count, keep, stream);
  });
  const auto deliver = loop_step(is_direct ? 0 : room, cuda_copy_kept<From, To>{kept, to.data(), kept_count});
  std::size_t total = 0;
  run_steps_on_cuda(site, &total, sizeof total, select, deliver, reply_step(kept_count));
  return total;
}

// Sorts.

template <std::size_t Size>
using unsigned_of_size = std::conditional_t<
    Size == 1, std::uint8_t,
    std::conditional_t<Size == 2, std::uint16_t, std::conditional_t<Size == 4, std::uint32_t, std::uint64_t>>>;

/// CUB knows nothing of types such as `char16_t`.
template <class Key, class Bits = unsigned_of_size<sizeof(Key)>>
using cub_radix_key = std::conditional_t<std::is_floating_point_v<Key>, Key,
                                         std::conditional_t<std::is_signed_v<Key>, std::make_signed_t<Bits>, Bits>>;

/// Leaves the result where the keys and the values were.
template <class Key, class Value>
cudaError_t radix_sort_by_cub(void* memory, std::size_t& bytes, cub::DoubleBuffer<Key> keys,
                              cub::DoubleBuffer<Value> values, cub_count count, cudaStream_t stream) {
  constexpr int bits = 8 * sizeof(Key);
  Key* const given_keys = keys.Current();
  Value* const given_values = values.Current();
  cudaError_t status = cudaSuccess;
  if constexpr (std::is_same_v<Value, no_sort_value>) {
    status = cub::DeviceRadixSort::SortKeys(memory, bytes, keys, count, 0, bits, stream);
  } else {
    status = cub::DeviceRadixSort::SortPairs(memory, bytes, keys, values, count, 0, bits, stream);
  }
  if (memory == nullptr || status != cudaSuccess) return status;
  status = copy_on_cuda(given_keys, keys.Current(), static_cast<std::size_t>(count), stream);
  if (status != cudaSuccess) return status;
  return copy_on_cuda(given_values, values.Current(), static_cast<std::size_t>(count), stream);
}

template <class Key>
struct cuda_key_less {
  __device__ bool operator()(const Key& first, const Key& second) const {
    route_of_this_block() = failures;
    return static_cast<bool>(first < second);
  }

  cuda_failure_route failures;
};

/// Sorts with values that are unsigned integers, or with none, between the steps `before` and `after`.
template <class Key, class Value, class Before, class... After>
void sort_between(const kernel_site& site, std::span<Key> keys, Value* values, const Before& before,
                  const After&... after) {
  const cub_count count = count_for_cub(site, keys.size());
  if constexpr (is_radix_key<Key>) {
    using number = cub_radix_key<Key>;
    const scratch<number> spare_keys(keys.size());
    const scratch<Value> spare_values(values != nullptr ? keys.size() : 0);
    const cub::DoubleBuffer<number> both_keys(reinterpret_cast<number*>(keys.data()), spare_keys.span().data());
    const cub::DoubleBuffer<Value> both_values(values, spare_values.span().data());
    const cub_step sort([&](void* memory, std::size_t& bytes, cudaStream_t stream) {
      return radix_sort_by_cub(memory, bytes, both_keys, both_values, count, stream);
    });
    run_steps_on_cuda(site, nullptr, 0, before, sort, after...);
  } else {
    const cuda_key_less<Key> less{next_cuda_failure_route(site)};
    const cub_step sort([&](void* memory, std::size_t& bytes, cudaStream_t stream) {
      if constexpr (std::is_same_v<Value, no_sort_value>) {
        return cub::DeviceMergeSort::StableSortKeys(memory, bytes, keys.data(), count, less, stream);
      } else {
        return cub::DeviceMergeSort::StableSortPairs(memory, bytes, keys.data(), values, count, less, stream);
      }
    });
    run_steps_on_cuda(site, nullptr, 0, before, sort, after...);
  }
}

struct cuda_number_places {
  __device__ void operator()(std::size_t i) const { places[i] = i; }

  std::uint64_t* places;
};

/// Takes one index for each word of each value.
template <class Word, std::size_t WordsEach>
struct cuda_gather {
  __device__ void operator()(std::size_t i) const { to[i] = from[places[i / WordsEach] * WordsEach + i % WordsEach]; }

  const Word* from;
  const std::uint64_t* places;
  Word* to;
};

/// Values of one word move with their keys. For others their places do, and they are gathered afterwards.
template <class Key, class Value>
void sort_on_cuda(const kernel_site& site, std::span<Key> keys, Value* values) {
  if (keys.empty()) return;
  using word = unsigned_of_size<alignof(Value)>;
  constexpr std::size_t words_each = sizeof(Value) / sizeof(word);
  const auto nothing = [](const cuda_launch& /*where*/) { return cudaSuccess; };
  if constexpr (std::is_same_v<Value, no_sort_value>) {
    sort_between(site, keys, values, nothing);
  } else if constexpr (words_each == 1) {
    sort_between(site, keys, reinterpret_cast<word*>(values), nothing);
  } else {
    const scratch<std::uint64_t> room_for_places(keys.size());
    const scratch<word> gathered(keys.size() * words_each);
    std::uint64_t* const places = room_for_places.span().data();
    word* const words = reinterpret_cast<word*>(values);
    sort_between(site, keys, places, loop_step(keys.size(), cuda_number_places{places}),
                 loop_step(gathered.size(), cuda_gather<word, words_each>{words, places, gathered.span().data()}),
                 copy_step(words, gathered.span().data(), gathered.size()));
  }
}

}  // namespace ferry::detail
