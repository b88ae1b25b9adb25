// The two sides of each measure on a GPU. For kernels, `size` is the side of a square of elements; for copies, bytes.
#pragma once

#include "../measurement_server.hpp"

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <vector>

namespace bench {

/// Each returns the seconds that one repetition took.
double measure_with_ferry(const request& what);
double measure_graph_loops(const request& what);
double measure_with_cuda(const request& what);

inline void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

/// Kernels that are queued before one wait, so that the measure is of the kernel rather than its launch.
inline constexpr std::size_t kernels_per_wait = 10;

/// A step is this many small stencils, each of which reads what the last has written.
inline constexpr std::size_t loops_per_step = 10;
inline constexpr std::size_t steps_per_wait = 100;

inline constexpr double stiffness = 0.3;

/// The two ends of each edge of a square of `side * side` nodes that is cut into triangles.
inline std::vector<int> mesh_edges(std::size_t side) {
  std::vector<int> ends;
  for (std::size_t node = 0; node < side * (side - 1); ++node) {
    if (node % side == side - 1) continue;
    for (const std::size_t neighbour : {node + 1, node + side, node + side + 1}) {
      ends.push_back(static_cast<int>(node));
      ends.push_back(static_cast<int>(neighbour));
    }
  }
  return ends;
}

inline constexpr std::size_t pipeline_chunks = 16;

/// The pipeline's work on one element, which on a recent GPU takes about as long as moving it.
template <class T>
__host__ __device__ T churn(T value) {
  for (int i = 0; i < 1000; ++i) value = value * T{0.999} + T{0.5};
  return value;
}

inline constexpr std::size_t histogram_bins = 1 << 16;

/// The keys of the sort and the histogram, which are spread evenly and have no order.
__host__ __device__ inline unsigned key_at(std::size_t i) {
  std::uint64_t bits = (i + 1) * 0x9e37'79b9'7f4a'7c15U;
  bits = (bits ^ (bits >> 32U)) * 0x9e37'79b9'7f4a'7c15U;
  return static_cast<unsigned>(bits >> 32U);
}

/// Page-locked host memory.
class pinned_array {
 public:
  explicit pinned_array(std::size_t count) : count_(count) { check(cudaMallocHost(&memory_, count * sizeof(double))); }
  pinned_array(const pinned_array&) = delete;
  pinned_array& operator=(const pinned_array&) = delete;
  ~pinned_array() { cudaFreeHost(memory_); }

  [[nodiscard]] std::span<double> values() const noexcept { return {static_cast<double*>(memory_), count_}; }

 private:
  void* memory_ = nullptr;
  std::size_t count_;
};

/// The host's side of the copies, which both benchmarks share.
struct host_arrays {
  explicit host_arrays(std::size_t count) : pageable(count, 1), input(count), output(count) {
    for (double& each : input.values()) each = 1;
  }

  std::vector<double> pageable;
  pinned_array input;
  pinned_array output;
};

host_arrays& host_arrays_of(std::size_t count);

}  // namespace bench
