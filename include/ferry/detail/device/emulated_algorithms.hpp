// Scans, sorts and `copy_if` on an emulated GPU. Each is serial code in a kernel of one item, which the device checks
// as it does any other.
#pragma once

#include <ferry/detail/device/cpu_scan.hpp>
#include <ferry/detail/device/cpu_sort.hpp>
#include <ferry/detail/device/emulated_launch.hpp>

#include <cstddef>
#include <span>

namespace ferry::detail {

/// Returns `compute()`. `result` is only overwritten.
template <class T, class Compute>
T compute_on_emulated(const kernel_site& site, T result, const Compute& compute) {
  T* const place = static_cast<T*>(emulated_result_memory(sizeof(T)));
  launch_on_emulated({site, 1}, [place, compute](std::size_t /*only*/) { construct_copy<T>(place, compute()); });
  read_emulated_result(&result, sizeof result);
  return result;
}

template <class From, class T, class Operator>
[[gnu::cold]] void inclusive_scan_on_emulated(const kernel_site& site, std::span<const From> from, std::span<T> to,
                                              const Operator& combine) {
  if (from.empty()) return;
  launch_on_emulated({site, 1}, [from, to, combine](std::size_t /*only*/) {
    to[0] = static_cast<T>(from[0]);
    scan_serially<scan_kind::inclusive>(from.data(), to.data(), {1, from.size()}, to[0], combine);
  });
}

template <class From, class T, class Operator>
[[gnu::cold]] T exclusive_scan_on_emulated(const kernel_site& site, std::span<const From> from, std::span<T> to,
                                           const T& first, const Operator& combine) {
  if (from.empty()) return first;
  return compute_on_emulated(site, first, [from, to, first, combine] {
    return scan_serially<scan_kind::exclusive>(from.data(), to.data(), {0, from.size()}, first, combine);
  });
}

template <class From, class To, class Predicate>
[[gnu::cold]] std::size_t copy_if_on_emulated(const kernel_site& site, std::span<const From> from, std::span<To> to,
                                              const Predicate& keep) {
  if (from.empty()) return 0;
  return compute_on_emulated(site, std::size_t{0}, [from, to, keep] {
    std::size_t count = 0;
    for (const From& each : from) {
      if (!keep(each)) continue;
      if (count < to.size()) to[count] = static_cast<To>(each);
      ++count;
    }
    return count;
  });
}

/// The device ends a kernel at an address that is not its own, without unwinding. This meets one before memory is
/// taken.
inline void probe_address(const void* address) noexcept {
  if (address != nullptr) [[maybe_unused]]
    const char first = *static_cast<const volatile char*>(address);
}

template <class Key, class Value>
[[gnu::cold]] void sort_on_emulated(const kernel_site& site, std::span<Key> keys, Value* values) {
  if (keys.empty()) return;
  launch_on_emulated({site, 1}, [keys, values](std::size_t /*only*/) {
    probe_address(keys.data());
    probe_address(values);
    if constexpr (is_radix_key<Key>) {
      radix_sort(kernel_site::here(), radix_job_for(keys, values));
    } else {
      const spare_arrays<Key, value_size<Value>> spare(keys.size());
      merge_sort_serially(arrays_of(keys, values), arrays_of(keys, values), spare.get(), {0, keys.size()});
    }
  });
}

}  // namespace ferry::detail
