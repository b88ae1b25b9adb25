// What tests can ask of the simulated driver, beyond CUDA's own API.
#pragma once

#include <atomic>
#include <cstddef>

namespace simulator {

inline constexpr int most_shared_memory = 64 << 10;  ///< For one block.

/// For the whole process.
struct statistics {
  std::atomic<std::size_t> allocations{0};
  std::atomic<std::size_t> launches{0};
  std::atomic<std::size_t> replayed_kernels{0};  ///< As nodes of graphs. They are no launches.
  std::atomic<std::size_t> live_graphs{0};       ///< Executable or not.
  std::atomic<std::size_t> refusals{0};          ///< See `refuse`.
  std::atomic<std::size_t> pageable_bytes{0};    ///< Copied to or from host memory that is not page-locked.
  std::atomic<std::size_t> host_bytes{0};        ///< The same, page-locked or not.
  std::atomic<std::size_t> peer_bytes{0};        ///< Copied between two GPUs that have enabled access.
};

statistics& counts();

enum class graph_call : unsigned char { none, create, add_node, instantiate, launch };

/// Has that call fail once it has been made `after` more times.
void refuse(graph_call call, std::size_t after);

/// From a kernel: every later call on its context fails, as after an illegal address.
void fault();

/// Of the current context, as in 900.
int architecture();

}  // namespace simulator
