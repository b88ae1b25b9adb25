#include "measures.hpp"

#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>
#include <cub/block/block_reduce.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>

#include <algorithm>
#include <limits>
#include <map>
#include <utility>

namespace bench {
namespace {

__global__ void empty_kernel() {}

__global__ void triad_kernel(double* __restrict__ a, const double* __restrict__ b, const double* __restrict__ c,
                             unsigned count) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) a[i] = b[i] + 3 * c[i];
}

__global__ void stencil_kernel(double* __restrict__ to, const double* __restrict__ from, unsigned side) {
  const unsigned column = blockIdx.x * blockDim.x + threadIdx.x + 1;
  const unsigned row = blockIdx.y * blockDim.y + threadIdx.y + 1;
  if (row >= side - 1 || column >= side - 1) return;
  const unsigned i = row * side + column;
  to[i] = 0.2 * (from[i] + from[i - 1] + from[i + 1] + from[i - side] + from[i + side]);
}

__global__ void pull_kernel(const int2* __restrict__ ends, const double* __restrict__ x, double* __restrict__ force,
                            unsigned count) {
  const unsigned edge = blockIdx.x * blockDim.x + threadIdx.x;
  if (edge >= count) return;
  const int2 both = ends[edge];
  const double tension = stiffness * (x[both.y] - x[both.x]);
  atomicAdd(&force[both.x], tension);
  atomicAdd(&force[both.y], -tension);
}

__global__ void churn_kernel(double* x, unsigned count) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) x[i] = churn(x[i]);
}

__global__ void make_keys_kernel(unsigned* keys, unsigned count) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) keys[i] = key_at(i);
}

/// There are too many bins for a copy of them in shared memory.
__global__ void histogram_kernel(const unsigned* __restrict__ keys, unsigned* __restrict__ bins, unsigned count) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) atomicAdd(&bins[keys[i] % histogram_bins], 1U);
}

template <unsigned Threads>
__global__ void __launch_bounds__(Threads)
    row_sums_kernel(const double* __restrict__ matrix, double* __restrict__ sums, unsigned side) {
  using block_reduce = cub::BlockReduce<double, Threads>;
  __shared__ typename block_reduce::TempStorage storage;
  const double* const row = matrix + std::size_t{blockIdx.x} * side;
  double own = 0;
#pragma unroll 8
  for (unsigned column = threadIdx.x; column < side; column += Threads) own += row[column];
  const double total = block_reduce(storage).Sum(own);
  if (threadIdx.x == 0) sums[blockIdx.x] = total;
}

unsigned blocks_for(std::size_t count, unsigned threads) {
  return static_cast<unsigned>((count + threads - 1) / threads);
}

/// Like the rest of the baseline's state, it lasts until the process ends.
double* allocate(std::size_t count) {
  double* memory = nullptr;
  check(cudaMalloc(&memory, count * sizeof(double)));
  check(cudaMemset(memory, 0, count * sizeof(double)));
  check(cudaDeviceSynchronize());
  return memory;
}

struct device_arrays {
  explicit device_arrays(std::size_t count) : a(allocate(count)), b(allocate(count)), c(allocate(count)) {}

  double* a;
  double* b;
  double* c;
};

const device_arrays& device_arrays_of(std::size_t count) {
  static std::map<std::size_t, device_arrays> by_count;
  return by_count.try_emplace(count, count).first->second;
}

struct streams {
  streams() {
    for (cudaStream_t* each : {&inward, &compute, &outward})
      check(cudaStreamCreateWithFlags(each, cudaStreamNonBlocking));
    for (cudaEvent_t* each : {&arrived, &computed}) check(cudaEventCreateWithFlags(each, cudaEventDisableTiming));
  }

  cudaStream_t inward = nullptr;
  cudaStream_t compute = nullptr;
  cudaStream_t outward = nullptr;
  cudaEvent_t arrived = nullptr;
  cudaEvent_t computed = nullptr;
};

const streams& own() {
  static const streams all;
  return all;
}

void wait_for(cudaStream_t stream) {
  check(cudaGetLastError());
  check(cudaStreamSynchronize(stream));
}

/// The best of several shapes of block.
template <class Launch>
double seconds_per_kernel(std::size_t count, std::initializer_list<dim3> blocks, Launch launch) {
  double best = std::numeric_limits<double>::infinity();
  for (const dim3 block : blocks) {
    const auto run_batch = [&] {
      for (std::size_t i = 0; i < kernels_per_wait; ++i) launch(block);
      wait_for(own().compute);
    };
    best = std::min(best, seconds_each(count, run_batch) / kernels_per_wait);
  }
  return best;
}

const std::initializer_list<dim3> stencil_blocks{dim3(256, 1), dim3(64, 4), dim3(32, 8)};

void launch_stencil(dim3 block, double* to, const double* from, unsigned side) {
  const dim3 grid(blocks_for(side - 2, block.x), blocks_for(side - 2, block.y));
  stencil_kernel<<<grid, block, 0, own().compute>>>(to, from, side);
}

struct product_at {
  __host__ __device__ double operator()(int i) const { return a[i] * b[i]; }

  const double* a;
  const double* b;
};

/// CUB writes the result straight to mapped host memory, which is quicker than a copy.
template <class Iterator>
double seconds_per_sum(std::size_t repetitions, Iterator values, std::size_t count) {
  constexpr std::size_t scratch_count = 1 << 20;
  static double* const scratch = allocate(scratch_count);
  double* const result = host_arrays_of(1).output.values().data();
  return seconds_each(repetitions, [&] {
    std::size_t scratch_size = scratch_count * sizeof(double);
    check(cub::DeviceReduce::Sum(scratch, scratch_size, values, result, static_cast<int>(count), own().compute));
    wait_for(own().compute);
  });
}

/// `call(memory, bytes)` queues the work. Its temporary memory is there already.
template <class Call>
double seconds_per_cub_call(std::size_t repetitions, Call call) {
  constexpr std::size_t scratch_count = 1 << 24;
  static double* const scratch = allocate(scratch_count);
  return seconds_per_kernel(repetitions, {dim3()}, [&](dim3 /*unused*/) {
    std::size_t scratch_size = scratch_count * sizeof(double);
    check(call(scratch, scratch_size));
  });
}

double measure_with_keys(const request& what) {
  constexpr unsigned threads = 256;
  const auto count = static_cast<unsigned>(what.size * what.size);
  const device_arrays& data = device_arrays_of(count);
  auto* const keys = reinterpret_cast<unsigned*>(data.a);
  unsigned* const spare = keys + count;
  cudaStream_t stream = own().compute;
  const auto make_keys = [&] { make_keys_kernel<<<blocks_for(count, threads), threads, 0, stream>>>(keys, count); };
  if (what.measure == "sort") {
    return seconds_per_cub_call(what.count, [&](void* memory, std::size_t& bytes) {
      make_keys();
      cub::DoubleBuffer<unsigned> both(keys, spare);
      return cub::DeviceRadixSort::SortKeys(memory, bytes, both, count, 0, 32, stream);
    });
  }
  make_keys();
  return seconds_per_kernel(what.count, {128, 256, 512}, [&](dim3 block) {
    histogram_kernel<<<blocks_for(count, block.x), block, 0, stream>>>(keys, spare, count);
  });
}

double measure_kernel(const request& what) {
  const auto side = static_cast<unsigned>(what.size);
  const unsigned count = side * side;
  const device_arrays& data = device_arrays_of(count);
  cudaStream_t stream = own().compute;
  if (what.measure == "triad") {
    return seconds_per_kernel(what.count, {128, 256, 512}, [&](dim3 block) {
      triad_kernel<<<blocks_for(count, block.x), block, 0, stream>>>(data.a, data.b, data.c, count);
    });
  }
  if (what.measure == "stencil") {
    return seconds_per_kernel(what.count, stencil_blocks,
                              [&](dim3 block) { launch_stencil(block, data.a, data.b, side); });
  }
  if (what.measure == "scan") {
    return seconds_per_cub_call(what.count, [&](void* memory, std::size_t& bytes) {
      return cub::DeviceScan::InclusiveSum(memory, bytes, data.b, data.a, static_cast<int>(count), stream);
    });
  }
  if (what.measure == "row_sums") {
    return seconds_per_kernel(what.count, {128, 256, 512}, [&](dim3 block) {
      const auto kernel = block.x == 128   ? row_sums_kernel<128>
                          : block.x == 256 ? row_sums_kernel<256>
                                           : row_sums_kernel<512>;
      kernel<<<side, block, 0, stream>>>(data.b, data.a, side);
    });
  }
  if (what.measure == "sum") return seconds_per_sum(what.count, data.b, count);
  if (what.measure == "dot") {
    const auto products =
        thrust::make_transform_iterator(thrust::counting_iterator<int>(0), product_at{data.b, data.c});
    return seconds_per_sum(what.count, products, count);
  }
  return seconds_each(what.count, [&] {
    empty_kernel<<<1, 1, 0, stream>>>();
    check(cudaStreamSynchronize(stream));
  });
}

struct device_mesh {
  explicit device_mesh(std::size_t side) {
    const std::vector<int> on_host = mesh_edges(side);
    edges = static_cast<unsigned>(on_host.size() / 2);
    check(cudaMalloc(&ends, edges * sizeof(int2)));
    check(cudaMemcpy(ends, on_host.data(), edges * sizeof(int2), cudaMemcpyHostToDevice));
    check(cudaDeviceSynchronize());
  }

  int2* ends = nullptr;
  unsigned edges = 0;
};

double measure_mesh(const request& what) {
  static std::map<std::size_t, device_mesh> by_side;
  const device_mesh& mesh = by_side.try_emplace(what.size, what.size).first->second;
  const device_arrays& data = device_arrays_of(what.size * what.size);
  return seconds_per_kernel(what.count, {128, 256, 512}, [&](dim3 block) {
    pull_kernel<<<blocks_for(mesh.edges, block.x), block, 0, own().compute>>>(mesh.ends, data.b, data.a, mesh.edges);
  });
}

cudaGraphExec_t capture_step(dim3 block, unsigned side) {
  device_arrays data = device_arrays_of(std::size_t{side} * side);
  check(cudaStreamBeginCapture(own().compute, cudaStreamCaptureModeThreadLocal));
  for (std::size_t i = 0; i < loops_per_step; ++i) {
    launch_stencil(block, data.a, data.b, side);
    std::swap(data.a, data.b);
  }
  cudaGraph_t captured = nullptr;
  check(cudaStreamEndCapture(own().compute, &captured));
  cudaGraphExec_t step = nullptr;
  check(cudaGraphInstantiate(&step, captured));
  check(cudaGraphDestroy(captured));
  return step;
}

/// The best of several shapes of block.
double measure_step(const request& what) {
  double best = std::numeric_limits<double>::infinity();
  for (const dim3 block : stencil_blocks) {
    cudaGraphExec_t step = capture_step(block, static_cast<unsigned>(what.size));
    const auto run_batch = [step] {
      for (std::size_t i = 0; i < steps_per_wait; ++i) check(cudaGraphLaunch(step, own().compute));
      wait_for(own().compute);
    };
    best = std::min(best, seconds_each(what.count, run_batch) / steps_per_wait);
    check(cudaGraphExecDestroy(step));
  }
  return best;
}

void run_pipeline(const host_arrays& host, double* device) {
  constexpr unsigned threads = 256;
  const streams& on = own();
  const std::size_t size = host.pageable.size() / pipeline_chunks;
  for (std::size_t start = 0; start < host.pageable.size(); start += size) {
    double* const chunk = device + start;
    check(
        cudaMemcpyAsync(chunk, &host.input.values()[start], size * sizeof(double), cudaMemcpyHostToDevice, on.inward));
    check(cudaEventRecord(on.arrived, on.inward));
    check(cudaStreamWaitEvent(on.compute, on.arrived));
    churn_kernel<<<blocks_for(size, threads), threads, 0, on.compute>>>(chunk, static_cast<unsigned>(size));
    check(cudaEventRecord(on.computed, on.compute));
    check(cudaStreamWaitEvent(on.outward, on.computed));
    check(cudaMemcpyAsync(&host.output.values()[start], chunk, size * sizeof(double), cudaMemcpyDeviceToHost,
                          on.outward));
  }
  wait_for(on.outward);
}

double measure_copy(const request& what) {
  host_arrays& host = host_arrays_of(what.size / sizeof(double));
  double* const device = device_arrays_of(host.pageable.size()).a;
  if (what.measure == "copy_pipeline") return seconds_each(what.count, [&] { run_pipeline(host, device); });
  double* const local = what.measure.ends_with("pinned") ? host.input.values().data() : host.pageable.data();
  const bool is_inward = what.measure.starts_with("copy_in");
  return seconds_each(what.count, [&] {
    check(cudaMemcpy(is_inward ? device : local, is_inward ? local : device, what.size, cudaMemcpyDefault));
    check(cudaStreamSynchronize(nullptr));  // From pageable memory, it may return before the last bytes arrive.
  });
}

}  // namespace

double measure_with_cuda(const request& what) {
  if (what.measure == "mesh") return measure_mesh(what);
  if (what.measure == "step") return measure_step(what);
  if (what.measure == "sort" || what.measure == "histogram") return measure_with_keys(what);
  return what.measure.starts_with("copy") ? measure_copy(what) : measure_kernel(what);
}

}  // namespace bench
