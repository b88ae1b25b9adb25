#include "device/emulated/group_threads.hpp"

#include "base/bits.hpp"
#include "base/text.hpp"
#include "device/emulated/faults.hpp"

#include <ferry/atomic_ref.hpp>
#include <ferry/detail/device/emulated_groups.hpp>

#include <algorithm>

namespace ferry::detail {
namespace {

constexpr std::size_t working_threads = 2;
constexpr std::size_t step_stack = std::size_t{4} << 10U;

void note_misuse(const emulated_thread& thread, const char* what) noexcept {
  if (*thread.misuse == nullptr) *thread.misuse = what;
}

/// The fibers of a group share the flag, so each looks before it lets another run.
void refuse_additions_outside_steps(const emulated_thread& thread) noexcept {
  if (!std::exchange(has_added_atomically, false)) return;
  note_misuse(thread,
              "adds atomically outside for_each and once, which each thread of a GPU's group would do again. Put it "
              "inside once");
}

void pass_barrier(const emulated_thread& thread) noexcept {
  {
    const guard_pause while_others_run;
    thread.stack->suspend();
  }
  clear_stack<step_stack>();
}

/// It reads the gaps between variables too.
__attribute__((no_sanitize("address", "thread"))) std::uint64_t hash_of_frames(const void* begin,
                                                                               const void* end) noexcept {
  std::uint64_t hash = 0;
  for (const auto* word = static_cast<const volatile std::uint64_t*>(begin); word < end; ++word)
    hash = mix(hash, *word);
  return hash;
}

[[gnu::noinline]] void take_steps(emulated_thread& thread, std::size_t count, emulated_step step,
                                  const void* function) {
  const std::size_t own = thread.number < working_threads ? (count + 1 - thread.number) / working_threads : 0;
  for (thread.steps_taken = 0; thread.steps_taken < own; ++thread.steps_taken) {
    clear_stack<step_stack>();
    const std::size_t turn = thread.goes_backwards ? own - 1 - thread.steps_taken : thread.steps_taken;
    step(function, turn * working_threads + thread.number);
  }
}

}  // namespace

void group_threads::prepare(std::size_t scratch_bytes) {
  constexpr std::size_t stack_size = std::size_t{8} << 20U;
  scratch_.resize(std::max(scratch_.size(), with_slack(scratch_bytes) + 1));
  for (std::unique_ptr<fiber>& stack : stacks_) {
    if (!stack) stack = fiber::create(stack_size);
    if (!stack) throw make_error("an emulated GPU has no room for another stack. Raise ulimit -v");
  }
}

const char* group_threads::run(const emulated_job& job, std::size_t item, bool in_other_order, std::byte garbage,
                               const kernel_runner& as_kernel) noexcept {
  std::memset(scratch_.data(), static_cast<int>(garbage), with_slack(job.scratch_bytes));
  const char* misuse = nullptr;
  std::size_t starting = 0;
  std::function<void()> body = [&] {
    emulated_thread thread{scratch_.data(), &shared_value_, &misuse, stacks_[starting].get(), starting, in_other_order};
    as_kernel([&] {
      clear_stack<2 * step_stack>();
      thread.kernel_frames_end = __builtin_frame_address(0);
      job.run(job.work, item, thread);
      refuse_additions_outside_steps(thread);
    });
  };

  const std::size_t count = in_other_order ? stacks_.size() : working_threads;
  const auto number_at = [=](std::size_t turn) { return in_other_order ? count - 1 - turn : turn; };
  thread_context& context = this_thread_context();
  has_added_atomically = false;
  for (std::size_t turn = 0; turn < count; ++turn) {
    starting = number_at(turn);
    stacks_[starting]->start(context, [](void* run) noexcept { (*static_cast<std::function<void()>*>(run))(); }, &body);
  }
  while (!std::ranges::all_of(stacks_, &fiber::finished)) {
    for (std::size_t turn = 0; turn < count; ++turn) {
      if (!stacks_[number_at(turn)]->finished()) stacks_[number_at(turn)]->resume(context);
    }
  }
  return misuse;
}

std::byte* emulated_group_memory(emulated_thread& thread) noexcept { return thread.scratch; }

void refuse_within_emulated_step(emulated_thread& thread) noexcept {
  if (!thread.is_in_step) return;
  note_misuse(thread,
              "calls its group from inside for_each, reduce or once, which only some threads of a GPU's group reach. "
              "Call it outside them, and use a plain loop inside");
}

void run_emulated_steps(emulated_thread& thread, std::size_t count, emulated_step step, const void* function) {
  refuse_within_emulated_step(thread);
  if (thread.is_in_step) {
    for (std::size_t index = 0; index < count; ++index) step(function, index);
    return;
  }
  refuse_additions_outside_steps(thread);
  const std::uint64_t locals = hash_of_frames(__builtin_dwarf_cfa(), thread.kernel_frames_end);
  thread.is_in_step = true;
  take_steps(thread, count, step, function);
  thread.is_in_step = false;
  has_added_atomically = false;
  if (locals != hash_of_frames(__builtin_dwarf_cfa(), thread.kernel_frames_end)) {
    note_misuse(thread,
                "writes a local variable of its group from inside for_each, reduce or once, and each thread of a GPU "
                "has its own. Sum with reduce, or keep it in the group's scratch");
  }
  pass_barrier(thread);
}

void* emulated_shared_value(emulated_thread& thread, std::size_t size) {
  thread.shared_value->resize(std::max(thread.shared_value->size(), size));
  return thread.shared_value->data();
}

}  // namespace ferry::detail
