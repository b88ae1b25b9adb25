// Scans, sorts and selection that run where their caller does, as `parallel_for` does.
//
// They take spans or, on a CPU, vectors and arrays too. They are function objects, so they never clash with `std`'s.
#pragma once

#include <ferry/detail/device/algorithm_arguments.hpp>
#include <ferry/detail/device/compiled_for.hpp>
#include <ferry/detail/device/cpu_scan.hpp>
#include <ferry/detail/device/cpu_sort.hpp>
#include <ferry/detail/device/emulated_algorithms.hpp>
#include <ferry/detail/device/kernel_site.hpp>
#include <ferry/detail/device/nvcc_closure.hpp>
#include <ferry/detail/device/reduction.hpp>
#include <ferry/detail/device/running_device.hpp>

#if defined(__CUDACC__)
#include <ferry/detail/device/cuda_algorithms.hpp>
#endif

#include <cstddef>
#include <functional>
#include <span>

namespace ferry {
namespace detail {

// Each of these checks its arguments, and picks the device.
inline namespace FERRY_DETAIL_COMPILED_FOR {

struct inclusive_scan_function {
  template <class From, class To, class Operator = std::plus<>>
  void operator()(const From& from, To&& to, const Operator& operation = {},
                  const kernel_site& site = kernel_site::here()) const {
    if constexpr (check_scan<From, To, range_value<To>, Operator>()) {
      const device where = device_for<From, To>(site);
      if (where != device::cpu) require_gpu_elements<range_value<From>, range_value<To>>(site);
      require_matching({"inclusive_scan", site}, as_untyped(from), as_untyped(to));
      run(where, site, input_span(from), output_span(to), operation_in(operation));
    }
  }

 private:
  template <class From, class T, class Operator>
  static void run(device where, const kernel_site& site, std::span<const From> from, std::span<T> to,
                  const Operator& combine) {
    if (where == device::cpu) return inclusive_scan_on_cpu(site, from, to, closure_in(combine));
    if constexpr (fits_gpu_algorithm<From> && fits_gpu_algorithm<T> && are_function_objects<Operator>) {
      refuse_containers(site, captures_of(combine));
      if (where == device::emulated) return inclusive_scan_on_emulated(site, from, to, closure_in(combine));
#if defined(__CUDACC__)
      if (where == device::cuda) return inclusive_scan_on_cuda(site, from, to, combine);
#endif
      throw_not_compiled_for(where);
    } else {
      throw_unfit_for_gpu(site, gpu_misfit::function);
    }
  }
};

struct exclusive_scan_function {
  template <class From, class To, class First = range_value<To>, class Operator = std::plus<>>
  range_value<To> operator()(const From& from, To&& to, const First& first, const Operator& operation = {},
                             const kernel_site& site = kernel_site::here()) const {
    if constexpr (check_scan<From, To, First, Operator>()) {
      const device where = device_for<From, To>(site);
      if (where != device::cpu) require_gpu_elements<range_value<From>, range_value<To>>(site);
      require_matching({"exclusive_scan", site}, as_untyped(from), as_untyped(to));
      return run(where, site, input_span(from), output_span(to), static_cast<range_value<To>>(first),
                 operation_in(operation));
    } else {
      __builtin_unreachable();
    }
  }

 private:
  template <class From, class T, class Operator>
  static T run(device where, const kernel_site& site, std::span<const From> from, std::span<T> to, const T& first,
               const Operator& combine) {
    if (where == device::cpu) return exclusive_scan_on_cpu(site, from, to, first, closure_in(combine));
    if constexpr (fits_gpu_algorithm<From> && fits_gpu_algorithm<T> && are_function_objects<Operator>) {
      refuse_containers(site, captures_of(combine));
      if (where == device::emulated) return exclusive_scan_on_emulated(site, from, to, first, closure_in(combine));
#if defined(__CUDACC__)
      if (where == device::cuda) return exclusive_scan_on_cuda(site, from, to, first, combine);
#endif
      throw_not_compiled_for(where);
    } else {
      throw_unfit_for_gpu(site, gpu_misfit::function);
    }
  }
};

struct copy_if_function {
  template <class From, class To, class Predicate>
  std::size_t operator()(const From& from, To&& to, const Predicate& keep,
                         const kernel_site& site = kernel_site::here()) const {
    if constexpr (check_copy_if<From, To, Predicate>()) {
      const device where = device_for<From, To>(site);
      if (where != device::cpu) require_gpu_elements<range_value<From>, range_value<To>>(site);
      require_apart_or_in_place({"copy_if", site}, as_untyped(from), as_untyped(to));
      const std::size_t count = run(where, site, input_span(from), output_span(to), keep);
      if (count > std::size(to)) throw_too_many_kept(site, count, std::size(to));
      return count;
    } else {
      return 0;
    }
  }

 private:
  template <class From, class To, class Predicate>
  static std::size_t run(device where, const kernel_site& site, std::span<const From> from, std::span<To> to,
                         const Predicate& keep) {
    if (where == device::cpu) return copy_if_on_cpu(site, from, to, closure_in(keep));
    if constexpr (fits_gpu_algorithm<From> && fits_gpu_algorithm<To> && are_function_objects<Predicate>) {
      refuse_containers(site, captures_of(keep));
      if (where == device::emulated) return copy_if_on_emulated(site, from, to, closure_in(keep));
#if defined(__CUDACC__)
      if (where == device::cuda) return copy_if_on_cuda(site, from, to, keep);
#endif
      throw_not_compiled_for(where);
    } else {
      throw_unfit_for_gpu(site, gpu_misfit::function);
    }
  }
};

struct sort_function {
  template <class Keys>
  void operator()(Keys&& keys, const kernel_site& site = kernel_site::here()) const {
    if constexpr (check_sort<Keys, Keys>()) {
      run(device_for<Keys>(site), site, output_span(keys), static_cast<no_sort_value*>(nullptr));
    }
  }

  template <class Keys, class Values>
  void operator()(Keys&& keys, Values&& values, const kernel_site& site = kernel_site::here()) const {
    if constexpr (check_sort<Keys, Values>()) {
      const device where = device_for<Keys, Values>(site);
      require_matching({"sort", site}, as_untyped(keys), as_untyped(values));
      if (as_untyped(keys).data == as_untyped(values).data) return (*this)(keys, site);
      run(where, site, output_span(keys), std::data(values));
    }
  }

 private:
  template <class Key, class Value>
  static void run(device where, const kernel_site& site, std::span<Key> keys, Value* values) {
    if (where == device::cpu) return sort_on_cpu(site, keys, values);
    require_gpu_elements<Key>(site);
    if constexpr (fits_gpu_algorithm<Key>) {
      if (where == device::emulated) return sort_on_emulated(site, keys, values);
#if defined(__CUDACC__)
      if (where == device::cuda) return sort_on_cuda(site, keys, values);
#endif
      throw_not_compiled_for(where);
    }
  }
};

}  // namespace FERRY_DETAIL_COMPILED_FOR
}  // namespace detail

inline namespace FERRY_DETAIL_COMPILED_FOR {

/// `inclusive_scan(from, to, op = std::plus<>{})` sets each `to[i]` to the fold of `from[0]` to `from[i]`, with an
/// associative `op`. It computes in the type of `to`, and a narrower one than that of `from` is a compile error.
/// On a CPU it has the same bits on any number of cores.
///
/// The spans may be the same. Throws `ferry::error` if they differ in size, or overlap in any other way.
inline constexpr detail::inclusive_scan_function inclusive_scan{};

/// `exclusive_scan(from, to, first, op = std::plus<>{})` sets each `to[i]` to the fold of `first` and the elements
/// before `from[i]`, and returns the fold of `first` and all of them. Otherwise as `inclusive_scan`.
inline constexpr detail::exclusive_scan_function exclusive_scan{};

/// `copy_if(from, to, keep)` copies the elements for which `keep` is true to the start of `to`, in their order, and
/// returns how many they are. The rest of `to` stays as it was.
///
/// Both may start at the same element. Throws `ferry::error` if they overlap in any other way, or if `to` is too short
/// for what is kept; it is then filled, and not overrun.
inline constexpr detail::copy_if_function copy_if{};

/// `sort(keys)` sorts by `<`, and keeps the order of equal keys, such as -0.0 and 0.0. NaNs go last or, if their sign
/// bit is set, first. `sort(keys, values)` also moves each value with its key. Both are trivially copyable.
///
/// Throws `ferry::error` if the spans differ in size, or overlap without being the same.
inline constexpr detail::sort_function sort{};

}  // namespace FERRY_DETAIL_COMPILED_FOR
}  // namespace ferry
