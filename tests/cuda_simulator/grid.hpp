// Runs a kernel's threads on the CPU: block after block, with a fiber for each thread that waits for others.
#pragma once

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
  dim3 block_size;
  dim3 grid_size;
};

bool is_in_kernel() noexcept;

/// Of the thread that is running.
const thread_place& place() noexcept;

/// Queues it on a stream of the simulated driver, and returns a `CUresult`.
int launch(dim3 grid, dim3 block, void* stream, std::function<void()> kernel);

enum class group : std::uint8_t { warp, block };

/// Waits until every thread of the group has given a value, and returns them all.
std::span<const std::uint32_t> exchange(group among, std::uint32_t value);

}  // namespace simulator
