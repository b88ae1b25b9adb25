#pragma once

#include <ferry/detail/base/narrowing.hpp>
#include <ferry/detail/device/complex_arithmetic.hpp>
#include <ferry/detail/device/math.hpp>
#include <ferry/kernel.hpp>
#include <ferry/send_as_bytes.hpp>

#include <concepts>
#include <iosfwd>
#include <type_traits>

namespace ferry {

/// A complex number of `float` or `double` that works in kernels. It has the layout and the names of `std::complex`,
/// and converts to and from it. An infinite operand of a product or a quotient may give NaN.
template <class T>
class complex {
  static_assert(std::is_same_v<T, float> || std::is_same_v<T, double>, "ferry: a complex holds float or double.");

 public:
  using value_type = T;

  constexpr complex(T real = 0, T imag = 0) noexcept : parts_{real, imag} {}

  /// From a `std::complex` or one of these. It is explicit if that loses digits.
  template <detail::is_complex_number Other>
  constexpr explicit(sizeof(typename Other::value_type) > sizeof(T)) complex(const Other& other) noexcept
      : parts_{static_cast<T>(other.real()), static_cast<T>(other.imag())} {}

  /// To a `std::complex<T>`.
  template <detail::is_complex_number Other>
    requires std::same_as<typename Other::value_type, T>
  constexpr operator Other() const noexcept {
    return Other(real(), imag());
  }

  /// Its parts.
  [[nodiscard]] constexpr T real() const noexcept { return parts_.real; }
  [[nodiscard]] constexpr T imag() const noexcept { return parts_.imag; }
  constexpr void real(T value) noexcept { parts_.real = value; }
  constexpr void imag(T value) noexcept { parts_.imag = value; }

  /// Arithmetic, with another or with a real number.
  constexpr complex& operator+=(const complex& y) noexcept { return *this = {real() + y.real(), imag() + y.imag()}; }
  constexpr complex& operator-=(const complex& y) noexcept { return *this = {real() - y.real(), imag() - y.imag()}; }
  constexpr complex& operator*=(const complex& y) noexcept {
    parts_ = detail::complex_product(parts_, y.parts_);
    return *this;
  }
  constexpr complex& operator/=(const complex& y) noexcept {
    parts_ = detail::complex_quotient(parts_, y.parts_);
    return *this;
  }
  constexpr complex& operator+=(T y) noexcept { return *this = {real() + y, imag()}; }
  constexpr complex& operator-=(T y) noexcept { return *this = {real() - y, imag()}; }
  constexpr complex& operator*=(T y) noexcept { return *this = {real() * y, imag() * y}; }
  constexpr complex& operator/=(T y) noexcept { return *this = {real() / y, imag() / y}; }

  friend constexpr complex operator+(const complex& x) noexcept { return x; }
  friend constexpr complex operator-(const complex& x) noexcept { return {-x.real(), -x.imag()}; }
  friend constexpr complex operator+(complex x, const complex& y) noexcept { return x += y; }
  friend constexpr complex operator+(complex x, T y) noexcept { return x += y; }
  friend constexpr complex operator+(T x, complex y) noexcept { return y += x; }
  friend constexpr complex operator-(complex x, const complex& y) noexcept { return x -= y; }
  friend constexpr complex operator-(complex x, T y) noexcept { return x -= y; }
  friend constexpr complex operator-(T x, const complex& y) noexcept { return -y += x; }
  friend constexpr complex operator*(complex x, const complex& y) noexcept { return x *= y; }
  friend constexpr complex operator*(complex x, T y) noexcept { return x *= y; }
  friend constexpr complex operator*(T x, complex y) noexcept { return y *= x; }
  friend constexpr complex operator/(complex x, const complex& y) noexcept { return x /= y; }
  friend constexpr complex operator/(complex x, T y) noexcept { return x /= y; }
  friend constexpr complex operator/(T x, const complex& y) noexcept { return complex(x) /= y; }

  friend constexpr bool operator==(const complex& x, const complex& y) noexcept {
    return x.real() == y.real() && x.imag() == y.imag();
  }

  /// As in "(1,2)".
  template <class Char, class Traits>
  friend std::basic_ostream<Char, Traits>& operator<<(std::basic_ostream<Char, Traits>& out, const complex& z) {
    return out << '(' << z.real() << ',' << z.imag() << ')';
  }

 private:
  detail::complex_parts<T> parts_;
};

template <class T>
inline constexpr bool send_as_bytes<complex<T>> = true;

/// Its real part.
template <class T>
constexpr T real(const complex<T>& z) noexcept {
  return z.real();
}

/// Its imaginary part.
template <class T>
constexpr T imag(const complex<T>& z) noexcept {
  return z.imag();
}

/// Its conjugate.
template <class T>
constexpr complex<T> conj(const complex<T>& z) noexcept {
  return {z.real(), -z.imag()};
}

/// The square of its magnitude.
template <class T>
constexpr T norm(const complex<T>& z) noexcept {
  return z.real() * z.real() + z.imag() * z.imag();
}

/// Its magnitude.
template <class T>
FERRY_KERNEL T abs(const complex<T>& z) noexcept {
  return detail::math::hypot(z.real(), z.imag());
}

/// Its angle, from -pi to pi.
template <class T>
FERRY_KERNEL T arg(const complex<T>& z) noexcept {
  return detail::math::atan2(z.imag(), z.real());
}

/// The number with that magnitude and angle.
template <std::floating_point T>
FERRY_KERNEL complex<T> polar(T radius, T angle = 0) noexcept {
  return {radius * detail::math::cos(angle), radius * detail::math::sin(angle)};
}

/// e to its power.
template <class T>
FERRY_KERNEL complex<T> exp(const complex<T>& z) noexcept {
  return ferry::polar(detail::math::exp(z.real()), z.imag());
}

/// Its natural logarithm, with an imaginary part from -pi to pi.
template <class T>
FERRY_KERNEL complex<T> log(const complex<T>& z) noexcept {
  return {detail::math::log(ferry::abs(z)), ferry::arg(z)};
}

/// The root with no negative real part. The larger part is found first, since finding the smaller so would cancel.
template <class T>
FERRY_KERNEL complex<T> sqrt(const complex<T>& z) noexcept {
  const T larger = detail::math::sqrt(ferry::abs(z) / 2 + detail::math::fabs(z.real()) / 2);
  if (larger == 0) return {0, z.imag()};
  const T smaller = detail::math::fabs(z.imag()) / (2 * larger);
  if (z.real() < 0) return {smaller, detail::math::copysign(larger, z.imag())};
  return {larger, detail::math::copysign(smaller, z.imag())};
}

/// `exp(exponent * log(z))`
template <class T>
FERRY_KERNEL complex<T> pow(const complex<T>& z, const std::type_identity_t<complex<T>>& exponent) noexcept {
  if (exponent == complex<T>()) return 1;
  return z == complex<T>() ? z : ferry::exp(exponent * ferry::log(z));
}

}  // namespace ferry
