// How values cross. HAM-Offload copies their bytes, addresses included, and its programs count on that.
#pragma once

#include <array>
#include <cstddef>
#include <cstring>
#include <memory>
#include <new>
#include <type_traits>
#include <utility>

namespace ham {

/// Specialise it to send a `T` in another form. That is made from a `T`, crosses as its bytes, and converts back.
template <class T>
class migratable {
 public:
  using is_unspecialised = void;

  /// Holds a `T` made from `source`.
  template <class Source>
    requires(!std::is_same_v<std::remove_cvref_t<Source>, migratable>)
  migratable(Source&& source) : value_(std::forward<Source>(source)) {}

  /// The value.
  operator const T&() const noexcept { return value_; }

 private:
  T value_;
};

namespace detail {

template <class T>
concept has_own_form = !requires { typename migratable<T>::is_unspecialised; };

template <class T>
concept may_own_memory = !std::is_trivially_destructible_v<T> && !std::is_polymorphic_v<T>;

/// Those whose bytes might mean something else on the other side, and that ferry can send properly.
template <class T>
concept left_to_ferry =
    !has_own_form<T> && (std::is_arithmetic_v<T> || std::is_function_v<std::remove_pointer_t<T>> || may_own_memory<T>);

template <class T>
struct bytes_of {
  std::array<std::byte, sizeof(T)> bytes;
};

/// How a `T` becomes a `parcel` that ferry accepts, and a `T` again.
template <class T>
struct packing {
  using form = std::conditional_t<has_own_form<T>, migratable<T>, T>;
  using parcel = bytes_of<form>;

  static parcel pack(const T& value) {
    const form& formed = value;
    parcel packed{};
    std::memcpy(packed.bytes.data(), static_cast<const void*>(std::addressof(formed)), sizeof(form));
    return packed;
  }

  /// Constructs a new object, which so gets this process's table of virtual functions.
  static T unpack(const parcel& packed) {
    alignas(form) std::array<std::byte, sizeof(form)> aligned = packed.bytes;
    return std::move(*std::launder(reinterpret_cast<form*>(aligned.data())));
  }
};

template <>
struct packing<void> {
  using parcel = void;
};

template <class T>
  requires(!std::is_void_v<T> && left_to_ferry<T>)
struct packing<T> {
  using parcel = T;

  static const T& pack(const T& value) { return value; }
  static T unpack(T packed) { return packed; }
};

template <class T>
using parcel = typename packing<T>::parcel;

}  // namespace detail
}  // namespace ham
