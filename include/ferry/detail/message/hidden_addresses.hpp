// Finds the pointers that g++ overlooks in a constant `bit_cast`: those in an array.
//
// Where a value can be a template argument, a pointer shows at compile time. For any other type, such as one with
// private members, g++'s type-based alias analysis tells whether it holds a pointer, and sending it throws.
#pragma once

#include <ferry/send_as_bytes.hpp>

#include <bit>
#include <cstddef>
#include <type_traits>
#include <typeinfo>

namespace ferry::detail {

template <class T>
struct raw_bytes {
  unsigned char bytes[sizeof(T)];
};

[[noreturn]] void throw_hidden_address(const std::type_info& type);

/// Throws the same if an aligned word of the object is an address in this process.
void check_words_for_addresses(const void* object, std::size_t size, const std::type_info& type);

#if defined(__GNUC__) && !defined(__clang__)

template <class T>
constexpr raw_bytes<T> bytes_filled_with(unsigned char value) {
  raw_bytes<T> filled{};
  for (unsigned char& each : filled.bytes) each = value;
  return filled;
}

template <auto Value>
struct template_argument {};

template <class T, unsigned char Byte>
concept constant_from_bytes =
    requires { typename std::bool_constant<(static_cast<void>(std::bit_cast<T>(bytes_filled_with<T>(Byte))), true)>; };

template <class T, unsigned char Byte>
concept template_argument_from_bytes =
    requires { typename template_argument<std::bit_cast<T>(bytes_filled_with<T>(Byte))>; };

template <class T>
concept has_room_for_pointer = alignof(T) >= alignof(void*);

/// A pointer in a template argument is null or the address of an object, and not just any number.
template <class T>
concept shows_pointer = has_room_for_pointer<T> && template_argument_from_bytes<T, 0> && constant_from_bytes<T, 1> &&
                        !template_argument_from_bytes<T, 1>;

template <class T>
concept may_hide_pointer = has_room_for_pointer<T> && !send_as_bytes<T> && !template_argument_from_bytes<T, 1>;

template <class T>
struct alias_probe {
  [[gnu::always_inline, gnu::optimize("O2", "strict-aliasing")]] static void* operator new(std::size_t /*size*/,
                                                                                           void* place) {
    return place;
  }

  T value;
};

/// Whether g++ knows from the types alone that storing a `T` leaves an `Other` as it was. `void*` stands for any
/// pointer. The options hold in a build that is not optimised too.
template <class T, class Other>
[[gnu::noipa, gnu::optimize("O2", "strict-aliasing"), gnu::no_sanitize("address", "thread", "undefined")]] bool
is_known_not_to_alias(void* room, const alias_probe<T>* probe, Other* other) {
  *other = Other();
  new (room) alias_probe<T>(*probe);
  return __builtin_constant_p(*other == Other());
}

enum class pointer_verdict : unsigned char { none, some, unknown };

template <class T>
[[gnu::noinline]] pointer_verdict look_for_pointer() {
  enum class unrelated : long {};
  alignas(T) unsigned char source[sizeof(T)] = {};
  alignas(T) unsigned char room[sizeof(T)];
  const auto* const probe = reinterpret_cast<const alias_probe<T>*>(source);
  void* pointer = nullptr;
  unrelated number{};
  if (is_known_not_to_alias(room, probe, &pointer)) return pointer_verdict::none;
  // A type with an array of characters aliases everything.
  return is_known_not_to_alias(room, probe, &number) ? pointer_verdict::some : pointer_verdict::unknown;
}

/// For a value that is sent as its bytes because it seems free of addresses.
template <class T>
void check_no_hidden_address([[maybe_unused]] const T& value) {
  if constexpr (may_hide_pointer<T>) {
    static const pointer_verdict verdict = look_for_pointer<T>();
    if (verdict == pointer_verdict::some) throw_hidden_address(typeid(T));
    if (verdict == pointer_verdict::unknown) check_words_for_addresses(&value, sizeof(T), typeid(T));
  }
}

#else

template <class T>
concept shows_pointer = false;

template <class T>
void check_no_hidden_address(const T& /*value*/) {}

#endif

}  // namespace ferry::detail
