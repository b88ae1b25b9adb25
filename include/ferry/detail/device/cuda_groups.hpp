// `parallel_groups` on CUDA, where a group is a block.
#pragma once

#include <ferry/detail/device/cuda_launch.hpp>
#include <ferry/detail/device/group_state.hpp>

#include <cuda_runtime.h>

#include <cstddef>

namespace ferry::detail {

extern __shared__ std::max_align_t cuda_group_memory[];

/// All threads of the block come here, so none is left waiting.
__device__ inline void* end_group_for_lack_of_scratch(const group_state& state) {
  record_failure_on_cuda("a group asks for more scratch memory than it has. Raise its scratch_bytes", state.index);
#if defined(__CUDA_ARCH__)
  asm volatile("exit;");
#endif
  return state.next;
}

template <class Function>
__device__ void for_each_in_block(std::size_t count, const Function& function) {
  for (std::size_t i = threadIdx.x; i < count; i += cuda_block_size) function(i);
  __syncthreads();
}

/// A `shape<1>` that device code can make.
struct cuda_count {
  static constexpr std::size_t rank() noexcept { return 1; }
  static constexpr std::size_t begin(std::size_t /*dimension*/) noexcept { return 0; }
  [[nodiscard]] constexpr std::size_t size() const noexcept { return count; }

  std::size_t count;
};

/// The next reduction stores its result only after a barrier of its own, so this needs none after the load.
template <bool Commutes, class T, class Operator, class Function>
__device__ T reduce_in_block(std::size_t count, const T& identity, const Operator& combine, const Function& function) {
  __shared__ cuda_words<T> result;
  const cuda_reduction<Commutes, cuda_count, T, const Operator&, const Function&> reduction{
      {count}, identity, combine, function, {}};
  const T total = reduction.fold_block(reduction.fold_share(0, 1));
  if (threadIdx.x == 0) result = cuda_words<T>::of(total);
  __syncthreads();
  return result.to_value(identity);
}

template <class Kernel>
struct cuda_groups {
  std::size_t scratch_bytes;
  Kernel kernel;
  cuda_failure_route failures;
};

template <class Group, class Kernel>
__global__ void __launch_bounds__(cuda_block_size) groups_kernel(const cuda_groups<Kernel> groups, std::size_t first) {
  route_of_this_block() = groups.failures;
  group_state state{first + blockIdx.x, reinterpret_cast<std::byte*>(cuda_group_memory), groups.scratch_bytes};
  groups.kernel(Group(state));
}

template <class Group, class Kernel>
struct cuda_groups_launch {
  /// A block gets more than 48 KiB, with what the kernel itself declares, only by asking.
  [[nodiscard]] int reserve_scratch(std::size_t most_shared_memory) const {
    thread_local std::size_t granted = 0;  // Each GPU has a thread of its own.
    if (groups.scratch_bytes <= granted) return 0;
    cudaFuncAttributes attributes{};
    if (cudaFuncGetAttributes(&attributes, groups_kernel<Group, Kernel>) != cudaSuccess) {
      return static_cast<int>(cudaGetLastError());
    }
    const std::size_t most = most_shared_memory - attributes.sharedSizeBytes - group_scratch_slack;
    if (groups.scratch_bytes > most) throw_too_much_group_scratch(site, groups.scratch_bytes, most);
    if (cudaFuncSetAttribute(groups_kernel<Group, Kernel>, cudaFuncAttributeMaxDynamicSharedMemorySize,
                             static_cast<int>(with_slack(most))) != cudaSuccess) {
      return static_cast<int>(cudaGetLastError());
    }
    granted = most;
    return 0;
  }

  static int launch(const void* work, const cuda_launch& where) {
    constexpr std::size_t most_blocks = 0x7fff'ffff;
    const auto& self = *static_cast<const cuda_groups_launch*>(work);
    int status = self.reserve_scratch(where.most_shared_memory);
    for (std::size_t first = 0; first < self.count && status == 0; first += most_blocks) {
      const cuda_grid grid{blocks_along(self.count - first, 1, most_blocks), cuda_block_size,
                           with_slack(self.groups.scratch_bytes)};
      status = launch_kernel(groups_kernel<Group, Kernel>, grid, where, self.groups, first);
    }
    return status;
  }

  const kernel_site& site;
  std::size_t count;
  cuda_groups<Kernel> groups;
};

template <class Group, class Kernel>
void groups_on_cuda(const kernel_site& site, std::size_t count, std::size_t scratch_bytes, const Kernel& kernel) {
  if constexpr (!std::is_class_v<Kernel>) {
    throw_unfit_for_gpu(site, gpu_misfit::function);
  } else {
    using launch = cuda_groups_launch<Group, Kernel>;
    check_captures(site, captures_of(kernel));
    const launch work{site, count, {scratch_bytes, kernel, next_cuda_failure_route(site)}};
    queue_on_cuda(site, &work, launch::launch);
  }
}

}  // namespace ferry::detail
