// The state of the simulated GPUs. Each stream is a thread, and device memory is host memory.
#pragma once

#include <cuda.h>

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <span>
#include <vector>

// NOLINTBEGIN(readability-identifier-naming): <cuda.h> has named these three.

struct CUctx_st {
  int ordinal = 0;
  CUresult fault = CUDA_SUCCESS;
  std::size_t allocated = 0;
  std::set<CUcontext> peers;
  std::set<CUstream> streams;
  CUstream legacy = nullptr;
};

/// The moment when a stream has finished its first `count` operations.
struct CUevent_st {
  [[nodiscard]] bool has_passed() const;

  CUstream stream = nullptr;
  std::size_t count = 0;
};

struct CUstream_st {
  struct operation {
    std::vector<CUevent_st> after;
    std::function<void()> body;
  };

  [[nodiscard]] CUevent_st end() { return {this, queued}; }

  CUcontext context;
  bool is_blocking;  ///< It keeps its order with the legacy stream.
  std::deque<operation> operations{};
  std::size_t queued = 0;
  std::size_t finished = 0;
  bool is_destroyed = false;
  std::condition_variable changed{};
};

// NOLINTEND(readability-identifier-naming)

namespace simulator {

inline constexpr int gpu_count = 2;
inline constexpr std::size_t gpu_memory = std::size_t{256} << 20U;

/// What fresh memory holds.
inline constexpr int garbage = 0xcd;

inline void* host_view(CUdeviceptr pointer) {
  return reinterpret_cast<void*>(pointer);  // NOLINT(performance-no-int-to-ptr)
}

struct allocation {
  std::size_t size;
  CUcontext owner;         ///< Null for page-locked host memory.
  bool is_mapped = false;  ///< By `cuMemMap`. Only its `users` can reach it, whatever peer access is enabled.
  std::set<int> users{};

  [[nodiscard]] bool is_open_to(const CUctx_st& context) const { return !is_mapped || users.contains(context.ordinal); }
};

/// Its members need its lock.
class machine {
 public:
  static machine& instance();

  CUstream make_stream(CUcontext context, bool is_blocking);
  static void enqueue(CUstream stream, std::function<void()> body);
  void await(std::unique_lock<std::mutex>& lock, CUevent_st moment);
  void await_all(std::unique_lock<std::mutex>& lock, CUcontext context);

  void* allocate(std::size_t size, CUcontext owner);
  void free(void* memory);

  /// Null unless all the bytes lie in one.
  [[nodiscard]] const allocation* find(CUdeviceptr address, std::size_t size) const;

  /// Whether the bytes all lie in one range from `cuMemAddressReserve`.
  [[nodiscard]] bool is_reserved(CUdeviceptr address, std::size_t size) const;

  std::mutex mutex;
  std::map<CUdeviceptr, allocation> allocations;
  std::map<CUdeviceptr, std::size_t> reservations;  ///< With their sizes.
  std::vector<CUctx_st> contexts;
  bool is_initialised = false;

 private:
  machine();
  void run(CUstream stream);

  std::condition_variable progress_;
  std::deque<CUstream_st> streams_;
};

/// The calling thread's stack of current contexts.
std::vector<CUcontext>& current_contexts();

// These two must not have the lock.

/// Fails as a launch on that stream would.
CUresult enqueue_on(CUstream handle, std::function<void()> body);

CUresult add_node(CUgraphNode* added, CUgraph graph, std::span<const CUgraphNode> dependencies,
                  std::function<void()> body);

}  // namespace simulator
