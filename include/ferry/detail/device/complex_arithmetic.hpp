#pragma once

namespace ferry::detail {

template <class T>
struct complex_parts {
  T real;
  T imag;
};

template <class T>
constexpr complex_parts<T> complex_product(complex_parts<T> x, complex_parts<T> y) {
  return {x.real * y.real - x.imag * y.imag, x.real * y.imag + x.imag * y.real};
}

/// By Smith's method, which does not overflow where the quotient does not.
template <class T>
constexpr complex_parts<T> complex_quotient(complex_parts<T> x, complex_parts<T> y) {
  if (y.imag == 0) return {x.real / y.real, x.imag / y.real};
  if ((y.real < 0 ? -y.real : y.real) >= (y.imag < 0 ? -y.imag : y.imag)) {
    const T ratio = y.imag / y.real;
    const T scale = y.real + y.imag * ratio;
    return {(x.real + x.imag * ratio) / scale, (x.imag - x.real * ratio) / scale};
  }
  const T ratio = y.real / y.imag;
  const T scale = y.real * ratio + y.imag;
  return {(x.real * ratio + x.imag) / scale, (x.imag * ratio - x.real) / scale};
}

}  // namespace ferry::detail
