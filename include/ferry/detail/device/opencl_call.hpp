// Where the typed side of an OpenCL kernel's launch meets the back end.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <type_traits>

namespace ferry::detail {

struct opencl_source {
  std::string text;
  std::string kernel_name;
  std::string build_options;
};

/// What can be checked of a value's or an element's type against the kernel's declaration.
struct opencl_type {
  enum class family : unsigned char { other, integer, floating };

  template <class T>
  static constexpr opencl_type of() noexcept {
    if constexpr (std::is_arithmetic_v<T>) {
      return {std::is_integral_v<T> ? family::integer : family::floating, sizeof(T)};
    } else {
      return {};
    }
  }

  bool operator==(const opencl_type&) const = default;

  family kind = family::other;
  std::size_t size = 0;
};

struct opencl_argument {
  template <class T, std::size_t Extent>
  static opencl_argument of(std::span<T, Extent> memory) noexcept {
    return {true, std::is_const_v<T>, memory.data(), memory.size_bytes(), opencl_type::of<T>()};
  }

  /// A tile is passed as the address of its first element.
  template <class Tile>
    requires requires(const Tile& view) { view.required_span_size(); }
  static opencl_argument of(const Tile& view) noexcept {
    return of(std::span(view.data_handle(), view.required_span_size()));
  }

  template <class T>
  static opencl_argument of(const T& value) noexcept {
    static_assert(std::is_trivially_copyable_v<T> && !std::is_pointer_v<T> && !std::is_same_v<T, bool>,
                  "ferry: an OpenCL kernel takes numbers other than bool, plain structs, and the std::span parameters "
                  "of the call. Set any other argument yourself, on native().");
    return {false, false, &value, sizeof value, opencl_type::of<T>()};
  }

  bool is_memory;
  bool is_read_only;
  const void* data;
  std::size_t size;
  opencl_type type;
};

// On the OpenCL target that this thread serves.

struct opencl_handles {
  void* device;
  void* context;
  void* queue;
};

opencl_handles expose_opencl_handles();
void* build_opencl_kernel(const opencl_source& source);

/// `offsets` and `extents` are in OpenCL's order, the contiguous one first.
void launch_opencl_kernel(const opencl_source& source, std::span<const std::size_t> offsets,
                          std::span<const std::size_t> extents, std::span<const opencl_argument> arguments);

}  // namespace ferry::detail
