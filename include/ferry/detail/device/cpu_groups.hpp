// `parallel_groups` on a CPU, where a group is one core.
#pragma once

#include <ferry/detail/device/cpu_loops.hpp>
#include <ferry/detail/device/group_state.hpp>
#include <ferry/scratch.hpp>

#include <cstddef>

namespace ferry::detail {

/// Clang warns of each loop that it is told to vectorise and cannot, and here it would name the user's own function.
template <class Function>
void for_each_on_core(std::size_t count, const Function& function) {
#if defined(__clang__)
  held_locally<Function> local = function;
  for (std::size_t i = 0; i < count; ++i) local(i);
#else
  run_row(function, 0, count);
#endif
}

/// Flattened, so that the compiler sees that these groups are not emulated.
template <class Group, class Kernel>
[[gnu::flatten]] void run_groups(const Kernel& shared, loop_part part, std::byte* memory, std::size_t scratch_bytes) {
  held_locally<Kernel> kernel = shared;
  for (std::size_t index = part.begin; index < part.end; ++index) {
    group_state state{index, memory, scratch_bytes};
    kernel(Group(state));
  }
}

template <class Group, class Kernel>
void groups_on_cpu(const kernel_site& site, std::size_t count, std::size_t scratch_bytes, const Kernel& kernel) {
  if (count == 0) return;
  const kernel_scope traced(site);
  run_parts(site, {count, count}, [&](loop_part part) {
    const scratch<std::byte> memory(with_slack(scratch_bytes));
    run_groups<Group>(kernel, part, memory.span().data(), scratch_bytes);
  });
}

}  // namespace ferry::detail
