// Long loops over columns, on a CPU.

/// With several sums, so that the additions overlap.
template <class T>
HWY_INLINE lanes<T> product(const lanes<T>* a, const lanes<T>* b, std::size_t count) {
  vec3<lanes<T>> sums{T(0), T(0), T(0)};
  std::size_t i = 0;
  for (; i + 3 <= count; i += 3) sums = sums + vec3<lanes<T>>{a[i] * b[i], a[i + 1] * b[i + 1], a[i + 2] * b[i + 2]};
  for (; i < count; ++i) sums.x += a[i] * b[i];
  return sums.x + (sums.y + sums.z);
}

template <class T>
HWY_INLINE void add_multiple(lanes<T>* sums, lanes<T> factor, const lanes<T>* values, std::size_t count) {
#pragma GCC unroll 3
  for (std::size_t i = 0; i < count; ++i) sums[i] += factor * values[i];
}
