// Where a kernel that nvcc compiled in the user's file meets ferry's CUDA back end, which nvcc never sees.
#pragma once

#include <ferry/detail/device/kernel_site.hpp>
#include <ferry/detail/device/running_device.hpp>

#include <cstddef>
#include <cstdint>

namespace ferry::detail {

inline constexpr unsigned cuda_block_size = 256;

/// A loop of up to this many indices runs in one block, and so can be served by a resident kernel.
inline constexpr std::size_t cuda_small_loop = 1024;

inline constexpr unsigned cuda_max_reduction_blocks = 2048;

/// Host memory that the GPU reads and writes while a kernel runs.
///
/// Each word holds 4 bytes of a message below the message's number. A word crosses the bus whole, so a reader that
/// finds the number in every word has the message, and needs no second trip for a flag.
struct cuda_mailbox {
  static constexpr std::size_t request_words = 32;  ///< One per thread of a warp.
  static constexpr std::size_t max_request_size = 4 * (request_words - 1);

  static constexpr std::size_t words_for(std::size_t bytes) noexcept { return bytes == 0 ? 1 : (bytes + 3) / 4; }

  /// The first word is the term of the resident kernel that is wanted, and the rest are its next piece of work.
  alignas(128) std::uint64_t request[request_words];
  alignas(128) std::uint64_t reply[gpu_max_result_size / 4];
  alignas(128) std::uint64_t ended_term;  ///< The last thing that a resident kernel writes.
};

/// Device memory through which the blocks of a reduction combine their totals.
struct cuda_reduction_scratch {
  alignas(gpu_max_result_size) std::uint32_t totals[cuda_max_reduction_blocks * gpu_max_result_size / 4];
  unsigned blocks_done;  ///< 0 between kernels.
};

/// Host memory in which the kernels of one call leave what they have passed to `fail`.
struct cuda_failure {
  std::uint32_t launch;  ///< The first that has failed; 0 for none.
  std::uint32_t site;
  std::uint64_t index;
  char text[240];
};

/// What a kernel needs to record a failure.
struct cuda_failure_route {
  cuda_failure* record;  ///< As the device addresses it.
  std::uint32_t launch;
  std::uint32_t site;
};

/// A CUDA graph that is being built, in which each kernel follows the last.
struct cuda_kernel_chain {
  void* graph;
  void* last_node = nullptr;
};

struct cuda_launch {
  void* stream;
  cuda_kernel_chain* chain;  ///< Unless it is null, the kernel is added to it, and not launched.
  cuda_mailbox* mailbox;     ///< As the device addresses it.
  cuda_reduction_scratch* scratch;
  std::uint32_t number;  ///< Of the reply; for a resident kernel, of its first request.
  std::uint64_t term;
  unsigned multiprocessors;
  std::size_t most_shared_memory;  ///< For one block.
};

/// One loop, with its types erased. The launchers return a `cudaError_t`.
struct cuda_job {
  const kernel_site& site;
  const void* work;
  std::size_t work_size;
  std::size_t indices;      ///< More than `cuda_small_loop`, unless it can run in one block and reply.
  std::size_t result_size;  ///< 0 unless it is a reduction.
  int (*launch)(const void* work, const cuda_launch& where);
  int (*launch_resident)(const cuda_launch& where);  ///< Null if the work does not fit a request.
  bool (*may_reside)();                              ///< Likewise.
  const char* architectures;                         ///< That the file was compiled for, as in "750,900".
};

// On the CUDA target that this thread serves.

/// For the next job.
cuda_failure_route next_cuda_failure_route(const kernel_site& site);

/// Waits if there is a result.
void run_cuda_job(const cuda_job& job, void* result);

void* expose_cuda_stream();

}  // namespace ferry::detail
