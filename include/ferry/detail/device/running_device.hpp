// The kind of target that code runs on, and what a GPU refuses.
#pragma once

#include <ferry/detail/device/kernel_site.hpp>
#include <ferry/detail/device/nvcc_closure.hpp>
#include <ferry/device.hpp>

#include <cstddef>
#include <type_traits>

namespace ferry::detail {

/// The kind of target whose call this thread is running; `cpu` outside any.
device running_device() noexcept;

[[noreturn]] void throw_not_compiled_for(device kind);

enum class gpu_misfit : unsigned char { function, container, standard_complex, result_type };

/// It is no compile error, since the loop may be meant only for CPU targets.
[[noreturn]] void throw_unfit_for_gpu(const kernel_site& site, gpu_misfit what);

inline constexpr std::size_t gpu_max_result_size = 256;

template <class T>
concept fits_gpu_reduction = std::is_trivially_copyable_v<T> && sizeof(T) <= gpu_max_result_size;

template <class T>
concept allocating_container = requires { typename T::allocator_type; };

template <class... Captures>
void refuse_containers(const kernel_site& site, capture_list<Captures...> /*captures*/) {
  if ((allocating_container<std::remove_cv_t<Captures>> || ...)) throw_unfit_for_gpu(site, gpu_misfit::container);
}

}  // namespace ferry::detail
