#include "grid.hpp"

#include "base/fiber/fiber.hpp"
#include "machine.hpp"
#include "simulator.hpp"

#include <cuda.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

namespace ferry::detail {
// NOLINTNEXTLINE(misc-use-internal-linkage): kernels declare it as their dynamic shared memory.
thread_local std::max_align_t cuda_group_memory[simulator::most_shared_memory / sizeof(std::max_align_t)];
}  // namespace ferry::detail

namespace simulator {
namespace {

using ferry::detail::fiber;

constexpr std::size_t warp_size = 32;
constexpr std::size_t max_block_size = 1024;
constexpr std::size_t stack_size = std::size_t{128} << 10U;

/// Two sets of values, since a thread may come to the next meeting while others still read the last.
struct meeting_point {
  std::array<std::array<std::uint32_t, max_block_size>, 2> values;
  std::size_t present = 0;
  std::size_t meetings = 0;
};

struct gpu_thread {
  thread_place where;
  std::size_t number;
  std::unique_ptr<fiber> stack;
  const meeting_point* waits_at = nullptr;
  std::size_t waits_for = 0;
};

class grid_runner {
 public:
  void run(dim3 grid, dim3 block, const std::function<void()>& kernel) {
    kernel_ = &kernel;
    blockDim = block;
    gridDim = grid;
    block_size_ = std::size_t{block.x} * block.y * block.z;
    for (std::size_t i = 0; i < std::size_t{grid.x} * grid.y * grid.z; ++i) run_block({{}, at(i, grid)});
  }

  std::span<const std::uint32_t> exchange(group among, std::uint32_t value) {
    gpu_thread& self = *running;
    const std::size_t size = among == group::warp ? warp_size : block_size_;
    meeting_point& point = among == group::warp ? warps_[self.number / warp_size] : block_;
    auto& values = point.values[point.meetings % 2];
    values[self.number % size] = value;
    self.waits_at = &point;
    self.waits_for = point.meetings + 1;
    if (++point.present == size) {
      point.present = 0;
      ++point.meetings;
    }
    self.stack->suspend();
    return {values.data(), size};
  }

  gpu_thread* running = nullptr;

 private:
  static dim3 at(std::size_t number, dim3 size) {
    return {static_cast<unsigned>(number % size.x), static_cast<unsigned>(number / size.x % size.y),
            static_cast<unsigned>(number / size.x / size.y)};
  }

  void run_block(thread_place where) {
    for (std::size_t number = 0; number < block_size_; ++number) {
      where.thread = at(number, blockDim);
      running = &waiting_.emplace_back(gpu_thread{where, number, take_stack()});
      const auto body = [](void* runner) noexcept { (*static_cast<grid_runner*>(runner)->kernel_)(); };
      running->stack->start(ferry::detail::this_thread_context(), body, this);
      if (!running->stack->finished()) continue;
      spare_stacks_.push_back(std::move(running->stack));
      waiting_.pop_back();
    }
    while (!waiting_.empty()) resume_those_released();
  }

  void resume_those_released() {
    bool any_ran = false;
    std::erase_if(waiting_, [&](gpu_thread& each) {
      if (each.waits_at->meetings < each.waits_for) return false;
      any_ran = true;
      running = &each;
      each.stack->resume(ferry::detail::this_thread_context());
      if (each.stack->finished()) spare_stacks_.push_back(std::move(each.stack));
      return each.stack == nullptr;
    });
    if (any_ran) return;
    std::fputs("some threads of a simulated block wait at a barrier that the others never reach\n", stderr);
    std::abort();
  }

  std::unique_ptr<fiber> take_stack() {
    if (spare_stacks_.empty()) return fiber::create(stack_size);
    std::unique_ptr<fiber> stack = std::move(spare_stacks_.back());
    spare_stacks_.pop_back();
    return stack;
  }

  const std::function<void()>* kernel_ = nullptr;
  std::size_t block_size_ = 0;
  std::list<gpu_thread> waiting_;
  std::vector<std::unique_ptr<fiber>> spare_stacks_;
  std::vector<meeting_point> warps_{max_block_size / warp_size};
  meeting_point block_;
};

thread_local grid_runner runner;

struct kernel_registry {
  std::mutex mutex;
  std::map<void*, kernel_binder> binders;
};

kernel_registry& kernels() {
  static auto* const only = new kernel_registry;  // Threads may launch during `exit`.
  return *only;
}

bool is_within_limits(dim3 grid, dim3 block) {
  const std::size_t threads = std::size_t{block.x} * block.y * block.z;
  const bool block_fits = threads != 0 && threads <= max_block_size && block.z <= 64;
  return block_fits && grid.x - 1 < 0x7fff'ffff && grid.y - 1 < 0xffff && grid.z - 1 < 0xffff;
}

}  // namespace

bool is_in_kernel() noexcept { return runner.running != nullptr; }

const thread_place& place() noexcept { return runner.running->where; }

std::span<const std::uint32_t> exchange(group among, std::uint32_t value) { return runner.exchange(among, value); }

int launch(dim3 grid, dim3 block, void* stream, std::function<void()> kernel) {
  using queued = std::function<void()>;
  if (!is_within_limits(grid, block)) return CUDA_ERROR_INVALID_VALUE;
  if (architecture() < TEST_COMPILED_ARCHITECTURE) return CUDA_ERROR_NO_BINARY_FOR_GPU;
  const auto run_once = [](void* whole) { (*std::unique_ptr<queued>(static_cast<queued*>(whole)))(); };
  return cuLaunchHostFunc(static_cast<CUstream>(stream), run_once,
                          new queued([=, kernel = std::move(kernel)] { runner.run(grid, block, kernel); }));
}

void register_kernel(void* kernel, kernel_binder bind) {
  const std::lock_guard lock(kernels().mutex);
  kernels().binders.try_emplace(kernel, bind);
}

int add_kernel_node(CUgraphNode* added, CUgraph graph, std::span<const CUgraphNode> dependencies, dim3 grid, dim3 block,
                    void* kernel, void** arguments) {
  const std::lock_guard lock(kernels().mutex);
  const auto found = kernels().binders.find(kernel);
  if (found == kernels().binders.end() || !is_within_limits(grid, block)) return CUDA_ERROR_INVALID_VALUE;
  return add_node(added, graph, dependencies,
                  [=, bound = found->second(kernel, arguments)] { runner.run(grid, block, bound); });
}

}  // namespace simulator
