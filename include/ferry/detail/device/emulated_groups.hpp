// `parallel_groups` on an emulated GPU, where several threads run each group's kernel, as on a real one.
#pragma once

#include <ferry/detail/device/emulated_launch.hpp>
#include <ferry/detail/device/group_state.hpp>

#include <cstddef>
#include <cstring>

namespace ferry::detail {

// For a thread of a group.

std::byte* emulated_group_memory(emulated_thread& thread) noexcept;

/// Has the kernel fail if the thread is within a step.
void refuse_within_emulated_step(emulated_thread& thread) noexcept;

/// It ends in a barrier.
using emulated_step = void (*)(const void* function, std::size_t index);
void run_emulated_steps(emulated_thread& thread, std::size_t count, emulated_step step, const void* function);

/// Room that all threads of the group share. It may not be aligned.
void* emulated_shared_value(emulated_thread& thread, std::size_t size);

template <class Function>
void for_each_in_emulated_group(emulated_thread& thread, std::size_t count, const Function& function) {
  const auto step = [](const void* erased, std::size_t index) { (*static_cast<const Function*>(erased))(index); };
  run_emulated_steps(thread, count, step, &function);
}

template <class T, class Function>
T share_in_emulated_group(emulated_thread& thread, T value, const Function& compute) {
  static_assert(std::is_trivially_copyable_v<T>, "ferry: the result of a group's reduce must be trivially copyable.");
  for_each_in_emulated_group(thread, 1, [&](std::size_t /*only*/) {
    const T computed = compute();
    std::memcpy(emulated_shared_value(thread, sizeof(T)), &computed, sizeof(T));
  });
  std::memcpy(static_cast<void*>(&value), emulated_shared_value(thread, sizeof(T)), sizeof(T));
  for_each_in_emulated_group(thread, 0, [](std::size_t /*none*/) {});
  return value;
}

template <class Group, class Kernel>
struct emulated_groups {
  void operator()(std::size_t index, emulated_thread& thread) const {
    group_state state{index, emulated_group_memory(thread), scratch_bytes, &thread};
    kernel(Group(state));
  }

  std::size_t scratch_bytes;
  Kernel kernel;
};

template <class Group, class Kernel>
[[gnu::cold]] void groups_on_emulated(const kernel_site& site, std::size_t count, std::size_t scratch_bytes,
                                      const Kernel& kernel) {
  if constexpr (!are_function_objects<Kernel>) {
    throw_unfit_for_gpu(site, gpu_misfit::function);
  } else {
    refuse_containers(site, captures_of(kernel));
    launch_on_emulated({.site = site, .items = count, .has_groups = true, .scratch_bytes = scratch_bytes},
                       emulated_groups<Group, closure_type<Kernel>>{scratch_bytes, closure_in(kernel)});
  }
}

}  // namespace ferry::detail
