#include "device/emulated/kernel_threads.hpp"

#include "base/bits.hpp"
#include "base/machine.hpp"
#include "base/text.hpp"
#include "device/emulated/faults.hpp"

#include <ferry/atomic_ref.hpp>
#include <ferry/detail/device/emulated_groups.hpp>

#include <algorithm>
#include <cstring>
#include <numeric>

namespace ferry::detail {

__thread bool has_used_atomics = false;

/// One of those that run a group's kernel. They take turns, each from one barrier to the next.
struct emulated_thread {
  void pass_barrier() const {
    if (stack == nullptr) return;
    const guard_pause while_others_run;
    stack->suspend();
  }

  std::byte* memory = nullptr;
  const void** shared_value = nullptr;
  std::size_t number = 0;
  std::size_t count = 1;
  fiber* stack = nullptr;
};

namespace {

/// The padding of a struct is copied with it, and holds whatever was on the stack. This makes that the same each time.
template <std::size_t Bytes>
[[gnu::noinline]] void clear_stack() noexcept {
  std::array<std::byte, Bytes> below;
  explicit_bzero(below.data(), below.size());
}

/// Visits one half of the items. Those of a block stay together, as on a GPU, which also spares the caches.
class shuffled_half {
 public:
  static constexpr std::size_t block_size = 64;

  shuffled_half(std::size_t items, std::size_t half, std::uint64_t seed) noexcept
      : items_(items),
        blocks_((items - 1) / block_size + 1),
        half_(half),
        seed_(seed),
        stride_(mix(seed, 0) % blocks_) {
    while (std::gcd(stride_, blocks_) != 1) ++stride_;
  }

  [[nodiscard]] std::size_t blocks() const noexcept { return blocks_; }

  template <class Visitor>
  void visit_block(std::size_t turn, const Visitor& visit) const {
    __extension__ using wide = unsigned __int128;
    const auto block = static_cast<std::size_t>((wide{turn} * stride_ + seed_) % blocks_);
    const std::uint64_t halves = (mix(seed_, block) & ~std::uint64_t{3}) | 1U;  // Even two items are kept apart.
    const std::size_t scrambling = mix(halves, block) % block_size;
    for (std::size_t i = 0; i < block_size; ++i) {
      const std::size_t place = i ^ scrambling;
      const std::size_t item = block * block_size + place;
      if ((halves >> place & 1U) == half_ && item < items_) visit(item);
    }
  }

 private:
  std::size_t items_;
  std::size_t blocks_;
  std::size_t half_;
  std::uint64_t seed_;
  std::size_t stride_;
};

}  // namespace

/// One worker's share of a half.
class kernel_threads::half_run {
 public:
  half_run(const emulated_job& job, const run_style& style, run_outcome& outcome, guarded_memory& memory, worker& own)
      : job_(job), style_(style), outcome_(outcome), memory_(memory), own_(own) {}

  void run(const shuffled_half& order, std::size_t first_turn, std::size_t turns_apart) noexcept {
    const auto for_each_item = [&](const auto& visit) {
      for (std::size_t turn = first_turn; turn < order.blocks() && !outcome_.has_stopped(); turn += turns_apart) {
        order.visit_block(turn, visit);
      }
    };
    has_used_atomics = false;
    if (job_.has_groups) {
      for_each_item([this](std::size_t item) { run_group(item); });
    } else {
      emulated_thread alone;
      run_as_kernel([&] {
        clear_stack<32 << 10U>();
        for_each_item([&](std::size_t item) { job_.run(job_.work, item, alone); });
      });
    }
    if (has_used_atomics) outcome_.has_used_atomics = true;
  }

 private:
  void run_as_kernel(const std::function<void()>& part) noexcept {
    const kernel_failure::scope in_kernel(outcome_.failure);
    try {
      const std::optional<const void*> fault = run_guarded(memory_, part);
      if (fault && !outcome_.stopped.exchange(true)) outcome_.fault = fault;
    } catch (...) {
      if (!outcome_.stopped.exchange(true)) outcome_.thrown = std::current_exception();
    }
  }

  void run_group(std::size_t item) noexcept {
    if (outcome_.has_stopped()) return;
    std::memset(own_.group_memory.data(), static_cast<int>(style_.garbage), with_slack(job_.scratch_bytes));
    const void* shared_value = nullptr;
    const auto run_thread = [&](emulated_thread thread) {
      run_as_kernel([&] {
        clear_stack<4 << 10U>();
        job_.run(job_.work, item, thread);
      });
    };
    if (style_.has_one_thread_per_group) return run_thread({own_.group_memory.data(), &shared_value});

    thread_context& context = this_thread_context();
    std::array<std::function<void()>, threads_per_group> bodies;
    for (std::size_t number = 0; number < threads_per_group; ++number) {
      fiber* const stack = own_.stacks[number].get();
      bodies[number] = [&, number, stack] {
        run_thread({own_.group_memory.data(), &shared_value, number, threads_per_group, stack});
      };
      stack->start(
          context, [](void* body) noexcept { (*static_cast<std::function<void()>*>(body))(); }, &bodies[number]);
    }
    while (!std::ranges::all_of(own_.stacks, &fiber::finished)) {
      for (const std::unique_ptr<fiber>& each : own_.stacks) {
        if (!each->finished()) each->resume(context);
      }
    }
  }

  const emulated_job& job_;
  const run_style& style_;
  run_outcome& outcome_;
  guarded_memory& memory_;
  worker& own_;
};

std::size_t kernel_threads::count() { return index(std::clamp(usable_cores(), 2, 8)); }

kernel_threads::kernel_threads(guarded_memory& memory)
    : memory_(memory), workers_(count()), team_("ferry-emulated", workers_.size() + 1) {}

void kernel_threads::run_half(const emulated_job& job, std::size_t half, const run_style& style, run_outcome& outcome) {
  constexpr std::size_t stack_size = std::size_t{8} << 20U;
  if (outcome.has_stopped() || (job.items == 1 && half == 0)) return;
  const shuffled_half order(job.items, half, style.seed);
  const std::size_t used = style.is_serial ? 1 : std::min(workers_.size(), order.blocks());
  const std::size_t first = used == 1 && !style.is_serial ? half : 0;  // Even a short loop meets two threads.
  for (worker& each : std::span(workers_).subspan(first, job.has_groups ? used : 0)) {
    each.group_memory.resize(std::max(each.group_memory.size(), with_slack(job.scratch_bytes) + 1));
    for (std::unique_ptr<fiber>& stack : each.stacks) {
      if (!stack) stack = fiber::create(stack_size);
      if (!stack) throw make_error("an emulated GPU has no room for another stack. Raise ulimit -v");
    }
  }
  const bool have_started = team_.run_on_members(first + 1, first + used + 1, [&](std::size_t member) noexcept {
    half_run(job, style, outcome, memory_, workers_[member - 1]).run(order, member - 1 - first, used);
  });
  if (!have_started) throw make_error("an emulated GPU cannot start its threads. Raise ulimit -u");
}

std::byte* emulated_group_memory(emulated_thread& thread) noexcept { return thread.memory; }

/// Several threads go backwards, so that their order is not that of a single one.
void run_emulated_steps(emulated_thread& thread, std::size_t count, emulated_step step, const void* function) {
  for (std::size_t turn = thread.number; turn < count; turn += thread.count) {
    clear_stack<512>();
    step(function, thread.count == 1 ? turn : count - 1 - turn);
  }
  thread.pass_barrier();
}

void share_emulated_value(emulated_thread& thread, void* value, std::size_t size) {
  if (thread.number == 0) *thread.shared_value = value;
  thread.pass_barrier();
  if (thread.number != 0) std::memcpy(value, *thread.shared_value, size);
  thread.pass_barrier();
}

}  // namespace ferry::detail
