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
namespace detail {
struct unspecialised {};
}  // namespace detail

/// Specialise it to send a `T` in another form. That is made from a `T`, crosses as its bytes, and converts back.
template <class T>
class migratable : detail::unspecialised {
 public:
  /// Holds a `T` made from `source`.
  template <class Source>
    requires(!std::is_same_v<std::remove_cvref_t<Source>, migratable>)
  migratable(Source&& source) : value_(std::forward<Source>(source)) {}

  /// The value.
  operator const T&() const noexcept { return value_; }

 private:
  T value_;
};

/// For programs that specialise or read it. As in HAM-Offload, nothing depends on it.
template <class First, class... Others>
struct is_bitwise_copyable : std::is_fundamental<First> {};

/// The same for all of several.
template <class First, class Second, class... Others>
struct is_bitwise_copyable<First, Second, Others...>
    : std::bool_constant<is_bitwise_copyable<First>::value && is_bitwise_copyable<Second, Others...>::value> {};

namespace detail {

template <class T>
concept has_own_form = !std::is_void_v<T> && !std::is_base_of_v<unspecialised, migratable<T>>;

template <class T, class Plain = std::remove_cvref_t<T>>
using plain_form = std::conditional_t<has_own_form<Plain>, migratable<Plain>, Plain>;

/// What stands for a parameter or a result of that type while it travels.
template <class T>
using form_of = std::conditional_t<has_own_form<T>, migratable<T>, plain_form<T>>;

// These two go by members, like ferry's own tests for standard types, which are not public and so not for this layer.

/// A container, an adaptor, a `valarray` or a `path`.
template <class T>
concept like_a_container = requires { typename T::allocator_type; } || requires { typename T::container_type; } ||
                           requires(T value) { value.cshift(1); } || requires(T value) { value.lexically_normal(); };

/// A `unique_ptr`, `shared_ptr`, `tuple`, `optional`, `variant` or `function`.
template <class T>
concept like_a_wrapper =
    requires { typename T::deleter_type; } || requires { typename T::weak_type; } ||
    requires { std::tuple_size<T>::value; } || requires(T value) { value.has_value(); } ||
    requires(T value) { value.valueless_by_exception(); } || requires(T value) { value.target_type(); };

/// The standard containers and wrappers, and structs that may hold them.
template <class T>
concept may_own_memory =
    !std::is_trivially_destructible_v<T> && (std::is_aggregate_v<T> || like_a_container<T> || like_a_wrapper<T>);

/// Those whose bytes might mean something else on the other side, and that ferry can send properly.
template <class T>
concept left_to_ferry = std::is_arithmetic_v<T> || std::is_function_v<std::remove_pointer_t<T>> || may_own_memory<T>;

template <class T>
struct bytes_of {
  std::array<std::byte, sizeof(T)> bytes;
};

/// How a `T` becomes a `parcel` that ferry accepts, and a `T` again.
template <class T>
struct packing {
  using parcel = bytes_of<T>;

  static parcel pack(const T& value) {
    parcel packed{};
    std::memcpy(packed.bytes.data(), static_cast<const void*>(std::addressof(value)), sizeof(T));
    return packed;
  }

  /// Constructs a new object, which so gets this process's table of virtual functions.
  static T unpack(const parcel& packed) {
    alignas(T) std::array<std::byte, sizeof(T)> aligned = packed.bytes;
    return T(std::move(*std::launder(reinterpret_cast<T*>(aligned.data()))));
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

/// A result may point into its own form, so that is kept until this thread takes the next of its type.
template <class T>
T unpack_result(parcel<form_of<T>> packed) {
  if constexpr (has_own_form<T>) {
    alignas(migratable<T>) thread_local std::array<std::byte, sizeof(migratable<T>)> kept;
    kept = packed.bytes;
    return *std::launder(reinterpret_cast<migratable<T>*>(kept.data()));
  } else {
    return packing<T>::unpack(std::move(packed));
  }
}

}  // namespace detail
}  // namespace ham
