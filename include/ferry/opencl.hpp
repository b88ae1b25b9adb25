// OpenCL C kernels, and OpenCL's own handles. Opt-in: it needs OpenCL's headers. Link OpenCL only to call it yourself.
#pragma once

#include <ferry/detail/device/opencl_call.hpp>
#include <ferry/ferry.hpp>

#if !defined(CL_TARGET_OPENCL_VERSION)
#define CL_TARGET_OPENCL_VERSION 300
#endif
#include <CL/cl.h>

#include <array>
#include <cstddef>
#include <string>
#include <utility>

namespace ferry {

/// The handles of the OpenCL target that runs this call, which owns them. The queue is in order, and the call's future
/// waits for the work on it. Each throws `ferry::error` anywhere else.
inline cl_device_id opencl_device() { return static_cast<cl_device_id>(detail::expose_opencl_handles().device); }
inline cl_context opencl_context() { return static_cast<cl_context>(detail::expose_opencl_handles().context); }
inline cl_command_queue opencl_queue() { return static_cast<cl_command_queue>(detail::expose_opencl_handles().queue); }

/// A kernel in OpenCL C. It holds only text, so it can be a global. Each target builds it on first use, once, and
/// throws `ferry::error` with the build log if that fails.
class opencl_kernel {
 public:
  /// The kernel called `name` in the program `source`.
  opencl_kernel(std::string source, std::string name, std::string build_options = {})
      : source_{std::move(source), std::move(name), std::move(build_options)} {}

  /// Queues one work item per index on the OpenCL target that runs this call. `get_global_id(0)` is the last index.
  ///
  /// A `std::span` or a `tile` of device memory fills a pointer parameter, and any other argument is passed by value.
  /// Throws `ferry::error` if they do not match the kernel's parameters.
  template <detail::count_shape_or_range Indices, class... Arguments>
  void operator()(const Indices& given, const Arguments&... arguments) const {
    const auto indices = detail::as_indices(given);
    constexpr std::size_t rank = decltype(indices)::rank();
    static_assert(rank <= 3, "ferry: an OpenCL kernel has 1 to 3 dimensions. Loop over the rest in the kernel.");
    std::array<std::size_t, rank> offsets{};
    std::array<std::size_t, rank> extents{};
    for (std::size_t i = 0; i < rank; ++i) {
      offsets[i] = indices.begin(rank - 1 - i);
      extents[i] = indices.extent(rank - 1 - i);
    }
    const std::array<detail::opencl_argument, sizeof...(Arguments)> described{
        detail::opencl_argument::of(arguments)...};
    detail::launch_opencl_kernel(source_, offsets, extents, described);
  }

  /// Lets braces, such as `{rows, columns}`, stand for a shape.
  template <std::size_t Rank, class... Arguments>
  void operator()(const detail::any_integer (&extents)[Rank], const Arguments&... arguments) const {
    (*this)(detail::shape_of(extents), arguments...);
  }

  /// The built kernel, which the target owns, for a launch with work groups or local memory.
  [[nodiscard]] cl_kernel native() const { return static_cast<cl_kernel>(detail::build_opencl_kernel(source_)); }

 private:
  detail::opencl_source source_;
};

}  // namespace ferry
