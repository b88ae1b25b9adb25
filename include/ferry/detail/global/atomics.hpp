// What can be done to one element, by whichever process has its memory.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

namespace ferry::detail {

enum class element_action : std::uint8_t {
  load,
  store,
  exchange,
  compare_exchange,  ///< Takes a second operand, the expected value.
  add,
  minimum,
  maximum,
  bit_and,
  bit_or,
  bit_xor,
};

/// As far as an action needs to know it.
enum class element_kind : std::uint8_t { bytes, unsigned_integer, signed_integer, floating_point };

struct element_access {
  bool operator==(const element_access&) const = default;

  element_action action;
  element_kind kind;
  bool wants_result;
};

/// One instruction loads or stores it.
template <class T>
concept machine_word = std::is_scalar_v<T> && sizeof(T) <= sizeof(std::uint64_t);

template <class T>
concept atomic_number = machine_word<T> && std::is_arithmetic_v<T> && !std::is_same_v<T, bool>;

template <class T>
constexpr element_kind kind_of_element() noexcept {
  if (!machine_word<T>) return element_kind::bytes;
  if (std::is_floating_point_v<T>) return element_kind::floating_point;
  return std::is_signed_v<T> ? element_kind::signed_integer : element_kind::unsigned_integer;
}

template <bool Lowers, class T>
T keep_extreme(std::atomic_ref<T> element, T operand) noexcept {
  T seen = element.load();
  while ((Lowers ? operand < seen : operand > seen) && !element.compare_exchange_weak(seen, operand)) {
  }
  return seen;
}

template <element_action Action, machine_word T>
T act_atomically(std::atomic_ref<T> element, const T* operands) noexcept {
  // clang-format off
  if constexpr (Action == element_action::load) return element.load(std::memory_order_acquire);
  else if constexpr (Action == element_action::exchange) return element.exchange(*operands);
  else if constexpr (Action == element_action::add) return element.fetch_add(*operands);
  else if constexpr (Action == element_action::minimum) return keep_extreme<true>(element, *operands);
  else if constexpr (Action == element_action::maximum) return keep_extreme<false>(element, *operands);
  else if constexpr (Action == element_action::bit_and) return element.fetch_and(*operands);
  else if constexpr (Action == element_action::bit_or) return element.fetch_or(*operands);
  else if constexpr (Action == element_action::bit_xor) return element.fetch_xor(*operands);
  // clang-format on
  else if constexpr (Action == element_action::compare_exchange) {
    T seen = operands[1];
    element.compare_exchange_strong(seen, operands[0]);
    return seen;
  } else {
    element.store(*operands, std::memory_order_release);
    return *operands;
  }
}

/// Returns what the element was, except after a store. The action must suit `T`.
template <element_action Action, class T>
T act_on(T& element, const T* operands) noexcept {
  if constexpr (machine_word<T>) {
    return act_atomically<Action>(std::atomic_ref(element), operands);
  } else {
    if constexpr (Action == element_action::store) std::memcpy(static_cast<void*>(&element), operands, sizeof(T));
    return element;
  }
}

}  // namespace ferry::detail
