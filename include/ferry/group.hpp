// Kernels whose indices work in groups that share fast memory.
#pragma once

#include <ferry/detail/device/cpu_groups.hpp>
#include <ferry/detail/device/emulated_groups.hpp>
#include <ferry/detail/device/group_state.hpp>
#include <ferry/parallel.hpp>

#if defined(__CUDACC__)
#include <ferry/detail/device/cuda_groups.hpp>
#endif

#include <cstddef>
#include <span>
#include <type_traits>

namespace ferry {

/// A CUDA block, or one core. On a GPU each of its threads runs the kernel with variables of its own, and all must make
/// the same calls of it, outside the functions that they pass. So write to memory only inside those.
class group {
 public:
  /// Which one it is, from 0.
  [[nodiscard]] FERRY_KERNEL std::size_t index() const noexcept { return state_->index; }

  /// Uninitialised memory of this group, until its kernel returns. All that a kernel asks for must fit `scratch_bytes`,
  /// or the call throws `ferry::error`.
  template <class T>
  [[nodiscard]] FERRY_KERNEL std::span<T> scratch(std::size_t count) const {
    static_assert(
        std::is_trivially_copyable_v<T> && !std::is_const_v<T>,
        "ferry: scratch memory is not initialised, so its elements must be non-const and trivially copyable.");
#if !defined(__CUDA_ARCH__)
    if (state_->emulated != nullptr) detail::refuse_within_emulated_step(*state_->emulated);
#endif
    if (!state_->has_room(count, sizeof(T), alignof(T))) {
#if defined(FERRY_DETAIL_ON_CUDA)
      if (FERRY_DETAIL_ON_CUDA) return {static_cast<T*>(detail::end_group_for_lack_of_scratch(*state_)), count};
#endif
#if !defined(__CUDA_ARCH__)
      detail::throw_group_scratch_overrun(count, sizeof(T), state_->bytes_left);
#endif
    }
    return {static_cast<T*>(state_->take(count * sizeof(T), alignof(T))), count};
  }

  /// Calls `function(i)` for each `i` below `count`, in no order, and waits for all. They must not depend on each
  /// other.
  template <class Function>
  FERRY_KERNEL void for_each(std::size_t count, const Function& function) const {
#if defined(FERRY_DETAIL_ON_CUDA)
    if (FERRY_DETAIL_ON_CUDA) return detail::for_each_in_block(count, function);
#endif
#if !defined(__CUDA_ARCH__)
    if (state_->emulated != nullptr) return detail::for_each_in_emulated_group(*state_->emulated, count, function);
    detail::for_each_on_core(count, function);
#endif
  }

  /// Folds `function(i)` for each `i` below `count`, as `parallel_reduce` does. Every thread gets the result.
  template <class T, class Operator, class Function>
  FERRY_KERNEL T reduce(std::size_t count, const T& identity, const Operator& operation,
                        const Function& function) const {
    if constexpr (detail::check_reduction<1, T, Operator, Function>()) {
      constexpr bool commutes = detail::commutes<Operator, T>;
      const auto& combine = detail::operation_in(operation);
#if defined(FERRY_DETAIL_ON_CUDA)
      if (FERRY_DETAIL_ON_CUDA) return detail::reduce_in_block<commutes>(count, identity, combine, function);
#endif
#if !defined(__CUDA_ARCH__)
      const auto fold = [&] { return detail::fold_row<commutes>(identity, identity, combine, function, 0, count); };
      return state_->emulated != nullptr ? detail::share_in_emulated_group(*state_->emulated, identity, fold) : fold();
#endif
    } else {
      return identity;
    }
  }

  /// Calls `function()` on one thread, and waits for it.
  template <class Function>
  FERRY_KERNEL void once(const Function& function) const {
    for_each(1, detail::ignores_index<Function>{function});
  }

  /// Only `parallel_groups` makes one.
  FERRY_KERNEL explicit group(detail::group_state& state) noexcept : state_(&state) {}

 private:
  detail::group_state* state_;
};

/// What `parallel_groups` starts.
struct group_options {
  std::size_t count = 0;          ///< Of groups.
  std::size_t scratch_bytes = 0;  ///< For each.
};

inline namespace FERRY_DETAIL_COMPILED_FOR {

/// Calls `kernel(group)` for each group, in no order, and otherwise as `parallel_for` does.
/// Throws `ferry::error` if the target has less scratch memory for a group.
template <class Kernel>
void parallel_groups(const group_options& groups, const Kernel& kernel,
                     const detail::kernel_site& site = detail::kernel_site::here()) {
  static_assert(std::is_invocable_v<const Kernel&, group>,
                "ferry: the kernel of parallel_groups takes a ferry::group, and cannot be mutable.");
  if constexpr (std::is_invocable_v<const Kernel&, group>) {
    const std::size_t count = shape<1>(groups.count).size();
    const std::size_t bytes = shape<1>(groups.scratch_bytes).size();
    const device where = detail::running_device();
    if (where == device::cpu) return detail::groups_on_cpu<group>(site, count, bytes, detail::closure_in(kernel));
    if (where == device::emulated) return detail::groups_on_emulated<group>(site, count, bytes, kernel);
#if defined(__CUDACC__)
    if (where == device::cuda) return detail::groups_on_cuda<group>(site, count, bytes, kernel);
#endif
    detail::throw_not_compiled_for(where);
  }
}

}  // namespace FERRY_DETAIL_COMPILED_FOR
}  // namespace ferry
