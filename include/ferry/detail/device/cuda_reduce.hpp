// The device code of `parallel_reduce`. Its pattern depends only on the count and the GPU, so its bits repeat.
#pragma once

#include <ferry/detail/device/cuda_failure.hpp>
#include <ferry/detail/device/cuda_fitness.hpp>
#include <ferry/detail/device/cuda_job.hpp>
#include <ferry/kernel.hpp>

#include <cuda_runtime.h>

#include <cstddef>
#include <cstdint>
#include <cstring>

namespace ferry::detail {

inline constexpr unsigned cuda_warp_size = 32;
inline constexpr unsigned cuda_whole_warp = 0xffff'ffffU;
inline constexpr unsigned cuda_warps_per_block = cuda_block_size / cuda_warp_size;

/// A value as 32-bit words, which is how it passes between threads.
template <class T>
struct cuda_words {
  static constexpr std::size_t count = cuda_mailbox::words_for(sizeof(T));

  __device__ static cuda_words of(const T& value) {
    cuda_words result{};
    memcpy(result.words, &value, sizeof(T));
    return result;
  }

  /// `any` is only overwritten: a `T` may have no default constructor.
  __device__ T to_value(T any) const {
    memcpy(static_cast<void*>(&any), words, sizeof(T));
    return any;
  }

  std::uint32_t words[count];
};

template <std::size_t Rank, class Number, class Indices, class Kernel, class... Inner>
__device__ decltype(auto) call_unflattened(const Indices& indices, const Kernel& kernel, Number flat, Inner... inner) {
  if constexpr (Rank == 1) {
    return kernel(indices.begin(0) + flat, inner...);
  } else {
    const auto extent = static_cast<Number>(indices.extent(Rank - 1));
    return call_unflattened<Rank - 1>(indices, kernel, flat / extent, indices.begin(Rank - 1) + flat % extent,
                                      inner...);
  }
}

/// Calls the kernel for the index that is number `flat` in row-major order.
template <class Indices, class Kernel>
__device__ decltype(auto) call_at(const Indices& indices, const Kernel& kernel, std::size_t flat) {
  if constexpr (Indices::rank() > 1) {
    // A 64-bit division takes several times as long.
    if (indices.size() >> 32U == 0) {
      return call_unflattened<Indices::rank()>(indices, kernel, static_cast<std::uint32_t>(flat));
    }
  }
  return call_unflattened<Indices::rank()>(indices, kernel, flat);
}

/// By one thread, after a barrier: tells the host that the block's writes are done, and gives it the words.
template <std::size_t Count>
__device__ void send_reply(cuda_mailbox* mailbox, std::uint32_t number, const std::uint32_t (&words)[Count]) {
  __threadfence_system();
  volatile std::uint64_t* const reply = mailbox->reply;
  for (std::size_t i = 0; i < Count; ++i) reply[i] = std::uint64_t{number} << 32U | words[i];
}

template <bool Commutes, class Indices, class T, class Operator, class Kernel>
struct cuda_reduction {
  /// Values that a thread loads before it uses the first.
  static constexpr std::size_t batch = sizeof(T) <= 8 ? (Commutes ? 8 : 4) : 2;

  /// A block has work for all its threads with this many indices.
  static constexpr std::size_t least_per_block = (Commutes ? 1 : batch) * cuda_block_size;

  /// All of it in one block.
  __device__ void serve(cuda_mailbox* mailbox, std::uint32_t number) const {
    route_of_this_block() = failures;
    const T total = fold_block(fold_share(0, 1));
    if (threadIdx.x == 0) send_reply(mailbox, number, cuda_words<T>::of(total).words);
  }

  /// Each block leaves its total in `scratch`, and the last to finish combines them.
  __device__ void run_in_grid(cuda_reduction_scratch* scratch, cuda_mailbox* mailbox, std::uint32_t number) const {
    constexpr std::size_t word_count = cuda_words<T>::count;
    route_of_this_block() = failures;
    volatile std::uint32_t* const totals = scratch->totals;
    const cuda_words<T> own = cuda_words<T>::of(fold_block(fold_share(blockIdx.x, gridDim.x)));
    bool is_last = false;
    if (threadIdx.x == 0) {
      for (std::size_t i = 0; i < word_count; ++i) totals[blockIdx.x * word_count + i] = own.words[i];
      __threadfence();
      is_last = atomicInc(&scratch->blocks_done, gridDim.x - 1) == gridDim.x - 1;  // The last wraps it to 0.
      __threadfence();
    }
    if (__syncthreads_or(is_last) == 0) return;

    const unsigned blocks_each = (gridDim.x + cuda_block_size - 1) / cuda_block_size;
    const unsigned first = threadIdx.x * blocks_each;
    T total = identity;
    for (unsigned block = first; block < first + blocks_each && block < gridDim.x; ++block) {
      cuda_words<T> other;
      for (std::size_t i = 0; i < word_count; ++i) other.words[i] = totals[block * word_count + i];
      total = fold(total, other.to_value(identity));
    }
    total = fold_block(total);
    if (threadIdx.x == 0) send_reply(mailbox, number, cuda_words<T>::of(total).words);
  }

  __device__ T fold(const T& first, const T& second) const {
    return static_cast<T>(apply_on_cuda(combine, first, second));
  }
  __device__ T value_at(std::size_t flat) const { return static_cast<T>(call_at(indices, kernel, flat)); }

  /// `Count` values, `stride` apart, as a balanced tree. All must exist.
  template <std::size_t Count>
  __device__ T fold_values(std::size_t first, std::size_t stride) const {
    if constexpr (Count == 1) {
      return value_at(first);
    } else {
      const T left = fold_values<Count / 2>(first, stride);
      return fold(left, fold_values<Count / 2>(first + Count / 2 * stride, stride));
    }
  }

  /// This thread's part of the block's total. Folding those in the order of the threads keeps the order of indices.
  __device__ T fold_share(std::size_t block, std::size_t blocks) const {
    if constexpr (Commutes) {
      return fold_strided(block * cuda_block_size + threadIdx.x, blocks * cuda_block_size);
    } else {
      return fold_warp_range(block * cuda_warps_per_block + threadIdx.x / cuda_warp_size,
                             blocks * cuda_warps_per_block);
    }
  }

  /// Neighbouring threads take neighbouring indices.
  __device__ T fold_strided(std::size_t i, std::size_t threads) const {
    T total = identity;
    for (; i + (batch - 1) * threads < indices.size(); i += batch * threads) {
      total = fold(total, fold_values<batch>(i, threads));
    }
    for (; i < indices.size(); i += threads) total = fold(total, value_at(i));
    return total;
  }

  /// Each warp takes one range, and folds it tile by tile. Its first thread gets the total, and the rest the identity.
  __device__ T fold_warp_range(std::size_t warp, std::size_t warps) const {
    constexpr std::size_t tile = batch * cuda_warp_size;
    const unsigned lane = threadIdx.x % cuda_warp_size;
    const std::size_t range = (indices.size() + warps * tile - 1) / (warps * tile) * tile;
    const std::size_t end = (warp + 1) * range < indices.size() ? (warp + 1) * range : indices.size();
    T total = identity;
    for (std::size_t start = warp * range; start < end; start += tile) {
      const std::size_t first = start + lane * batch;
      T own = identity;
      if (first + batch <= end) {
        own = fold_values<batch>(first, 1);
      } else {
        for (std::size_t i = first; i < end; ++i) own = fold(own, value_at(i));
      }
      own = fold_warp(own);
      if (lane == 0) total = fold(total, own);
    }
    return total;
  }

  /// In the order of the threads. Only the first thread's result counts.
  __device__ T fold_warp(T own) const {
    for (unsigned distance = 1; distance < cuda_warp_size; distance *= 2) {
      cuda_words<T> next = cuda_words<T>::of(own);
      for (std::uint32_t& word : next.words) word = __shfl_down_sync(cuda_whole_warp, word, distance);
      if (threadIdx.x % (2 * distance) == 0) own = fold(own, next.to_value(identity));
    }
    return own;
  }

  /// Likewise. A barrier must come between two uses.
  __device__ T fold_block(T own) const {
    __shared__ cuda_words<T> warp_totals[cuda_warps_per_block];
    own = fold_warp(own);
    if (threadIdx.x % cuda_warp_size == 0) warp_totals[threadIdx.x / cuda_warp_size] = cuda_words<T>::of(own);
    __syncthreads();
    if (threadIdx.x != 0) return own;
    for (unsigned warp = 1; warp < cuda_warps_per_block; ++warp) own = fold(own, warp_totals[warp].to_value(identity));
    return own;
  }

  Indices indices;
  T identity;
  Operator combine;
  Kernel kernel;
  cuda_failure_route failures;
};

}  // namespace ferry::detail
