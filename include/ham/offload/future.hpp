#pragma once

#include <ferry/future.hpp>
#include <ham/offload/values.hpp>

#include <type_traits>
#include <utility>

namespace ham {
namespace detail {
struct future_access;
}

namespace offload {

/// The result of a call or a copy. Move-only. Unlike `ferry::future`, it waits when it is destroyed or assigned to.
template <class T>
class future {
 public:
  /// Empty.
  future() = default;

  /// If `is_valid`, one that is ready with a default value.
  future(bool is_valid) : is_placeholder_(is_valid) {}

  future(future&& other) noexcept { swap(other); }
  future& operator=(future&& other) noexcept {
    future(std::move(other)).swap(*this);
    return *this;
  }
  ~future() {
    if (result_.valid()) result_.wait();
  }

  /// Whether it is not empty.
  [[nodiscard]] bool valid() const noexcept { return is_placeholder_ || result_.valid(); }

  /// Whether nothing is left to wait for, as in an empty one.
  bool test() { return !result_.valid() || result_.ready(); }

  /// Waits, then returns the result or throws the error. Consumes the future; an empty one throws `ferry::error`.
  T get() {
    if constexpr (std::is_void_v<T> || std::is_default_constructible_v<T>) {
      if (std::exchange(is_placeholder_, false)) return T();
    }
    if constexpr (std::is_void_v<T>) {
      result_.get();
    } else {
      return detail::unpack_result<T>(result_.get());
    }
  }

 private:
  friend struct detail::future_access;

  void swap(future& other) noexcept {
    std::swap(result_, other.result_);
    std::swap(is_placeholder_, other.is_placeholder_);
  }

  ferry::future<detail::parcel<detail::form_of<T>>> result_;
  bool is_placeholder_ = false;
};

}  // namespace offload

namespace detail {

struct future_access {
  template <class T>
  static offload::future<T> make(ferry::future<parcel<form_of<T>>> result) noexcept {
    offload::future<T> made;
    made.result_ = std::move(result);
    return made;
  }
};

}  // namespace detail
}  // namespace ham
