// In a call on a GPU, a span parameter points to device memory, even if its elements came in the message.
#pragma once

#include <ferry/detail/message/values.hpp>

#include <cstddef>
#include <span>
#include <type_traits>
#include <utility>

namespace ferry::detail {

/// On a CPU target, the bytes themselves. Else a copy on the device, which lasts as long as the call.
const std::byte* place_on_this_target(bytes_view bytes, std::size_t alignment);

/// Throws `ferry::error` if they are in the memory of the device that runs this call.
void check_readable(bytes_view bytes);

/// Elements that no buffer could hold, such as strings, stay where they are.
template <class T>
std::span<const T> on_this_target(std::span<const T> elements) {
  if constexpr (layout_of<T>().address_free) {
    return {reinterpret_cast<const T*>(place_on_this_target(std::as_bytes(elements), alignof(T))), elements.size()};
  } else {
    return elements;
  }
}

/// A span parameter of one of ferry's own calls, which the CPU reads on any target.
template <class T>
class host_span : public std::span<const T> {
 public:
  host_span(std::span<const T> elements) noexcept : std::span<const T>(elements) {}
};

/// How such a call takes what it will pass on to the user's parameter `P`.
template <class P, class Value = std::remove_cvref_t<P>>
struct passed_on {
  using type = P;
};
template <class P, class T, std::size_t Extent>
struct passed_on<P, std::span<T, Extent>> {
  using type = host_span<std::remove_const_t<T>>;
};

/// What it then passes.
template <class P, class Value>
decltype(auto) pass_on(Value&& value) {
  using declared = std::remove_cvref_t<P>;
  if constexpr (is_span<declared>) {
    const auto placed = on_this_target(std::span<const typename declared::value_type>(value));
    return declared(placed.data(), placed.size());
  } else {
    return std::forward<Value>(value);
  }
}

}  // namespace ferry::detail
