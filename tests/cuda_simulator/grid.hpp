// Runs a kernel's threads on the CPU: block after block, with a fiber for each thread that waits for others.
#pragma once

#include <cuda.h>

#include <cstdint>
#include <functional>
#include <span>

struct dim3 {
  constexpr dim3(unsigned along_x = 1, unsigned along_y = 1, unsigned along_z = 1) noexcept
      : x(along_x), y(along_y), z(along_z) {}

  unsigned x;
  unsigned y;
  unsigned z;
};

namespace simulator {

struct thread_place {
  dim3 thread;
  dim3 block;
};

// Of the kernel that this thread of the CPU is running.
// NOLINTBEGIN(readability-identifier-naming): CUDA has named them.
inline constinit thread_local dim3 blockDim;
inline constinit thread_local dim3 gridDim;
// NOLINTEND(readability-identifier-naming)

bool is_in_kernel() noexcept;

/// Of the thread that is running.
const thread_place& place() noexcept;

/// Queues it on a stream of the simulated driver, and returns a `CUresult`.
int launch(dim3 grid, dim3 block, void* stream, std::function<void()> kernel);

/// Copies a kernel's arguments, and returns what calls it with them.
using kernel_binder = std::function<void()> (*)(void* kernel, void** arguments);

/// What nvcc does at start-up for all kernels.
void register_kernel(void* kernel, kernel_binder bind);

/// For one that is registered. Returns a `CUresult`.
int add_kernel_node(CUgraphNode* added, CUgraph graph, std::span<const CUgraphNode> dependencies, dim3 grid, dim3 block,
                    void* kernel, void** arguments);

enum class group : std::uint8_t { warp, block };

/// Waits until every thread of the group has given a value, and returns them all.
std::span<const std::uint32_t> exchange(group among, std::uint32_t value);

}  // namespace simulator
