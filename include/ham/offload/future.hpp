#pragma once

#include <ferry/future.hpp>
#include <ham/offload/values.hpp>

#include <type_traits>
#include <utility>

namespace ham::offload {

/// The result of a call or a copy. Move-only. Unlike `ferry::future`, it waits when it is destroyed or assigned to.
template <class T>
class future {
 public:
  /// Empty.
  future() = default;

  /// Takes over one of ferry's.
  explicit future(ferry::future<detail::parcel<T>> result) noexcept : result_(std::move(result)) {}

  future(future&&) noexcept = default;
  future& operator=(future&& other) noexcept {
    future taken(std::move(other));
    std::swap(result_, taken.result_);
    return *this;
  }
  ~future() {
    if (valid()) result_.wait();
  }

  /// Whether it is not empty.
  [[nodiscard]] bool valid() const noexcept { return result_.valid(); }

  /// Whether `get()` would return at once.
  bool test() { return result_.ready(); }

  /// Waits, then returns the result or throws the error. Consumes the future.
  T get() {
    if constexpr (std::is_void_v<T>) {
      result_.get();
    } else {
      return detail::packing<T>::unpack(result_.get());
    }
  }

 private:
  ferry::future<detail::parcel<T>> result_;
};

}  // namespace ham::offload
