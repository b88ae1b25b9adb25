// One function for each kind of device, as a task's callable.
#pragma once

#include <ferry/detail/message/slicing.hpp>
#include <ferry/device.hpp>

#include <type_traits>
#include <utility>

namespace ferry {
namespace detail {

template <device Kind, class F>
struct implementation {
  F function;
};

/// Not a `std::tuple`: g++ no longer finds a lambda trivially copyable once it has been in one.
template <class... Implementations>
struct implementation_set : Implementations... {};

}  // namespace detail

/// A task that is given this runs only on a CPU target.
template <class F>
detail::implementation<device::cpu, std::decay_t<F>> on_cpu(F&& function) {
  return {detail::unsliced(std::forward<F>(function))};
}

/// The same for a CUDA target.
template <class F>
detail::implementation<device::cuda, std::decay_t<F>> on_cuda(F&& function) {
  return {detail::unsliced(std::forward<F>(function))};
}

/// The same for an OpenCL target.
template <class F>
detail::implementation<device::opencl, std::decay_t<F>> on_opencl(F&& function) {
  return {detail::unsliced(std::forward<F>(function))};
}

/// The same for an emulated GPU.
template <class F>
detail::implementation<device::emulated, std::decay_t<F>> on_emulated(F&& function) {
  return {detail::unsliced(std::forward<F>(function))};
}

/// A task that is given several runs wherever it is expected to finish first. They must have the same signature.
template <device... Kinds, class... Fs>
detail::implementation_set<detail::implementation<Kinds, Fs>...> implementations(
    detail::implementation<Kinds, Fs>... each) {
  static_assert(sizeof...(Kinds) != 0 && ((1U << static_cast<unsigned>(Kinds)) + ... + 0U) ==
                                             ((1U << static_cast<unsigned>(Kinds)) | ... | 0U),
                "ferry: give one implementation for each kind of device that the task can run on.");
  return {std::move(each)...};
}

}  // namespace ferry
