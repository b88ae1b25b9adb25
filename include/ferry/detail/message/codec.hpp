// Writes and reads values: the entry points, the scalars, and the compile errors for what cannot cross.
#pragma once

#include <ferry/detail/message/forms.hpp>
#include <ferry/detail/message/stream.hpp>

#include <cstdint>
#include <new>
#include <type_traits>
#include <typeinfo>

namespace ferry::detail {

template <class...>
inline constexpr bool never = false;

/// Has `write(writer&, const T&)` and `T read(reader&)`, and may have `read_into(reader&, T&)`.
/// Every value takes at least one byte, so the length of a message bounds the work of reading it.
template <class T, form Form = form_of<T>()>
struct codec {
  static_assert(Form >= form::address, "ferry: include <ferry/detail/message/values.hpp>, which has its codec.");
  static_assert(Form != form::address,
                "ferry: a pointer, reference, view or shared_ptr is an address, which means nothing in another "
                "process. Send the value itself, a container, a std::unique_ptr or a ferry::buffer_slice.");
  static_assert(Form != form::fields_in_base,
                "ferry: this struct has fields in a base class. Say what to send: "
                "void serialize(auto& archive) { archive(a, b); }");
  static_assert(Form != form::fields_unreadable,
                "ferry: this struct holds a reference, or a field with no default constructor. Hold values instead, "
                "or give the field a default.");
  static_assert(Form != form::too_many_fields,
                "ferry: this struct has more than 64 fields. Say what to send: "
                "void serialize(auto& archive) { archive(a, b); }");
  static_assert(Form != form::opaque,
                "ferry: this type is not a plain struct or a standard value. Say what to send: "
                "void serialize(auto& archive) { archive(a, b); }, or specialise ferry::send_as_bytes.");

  static void write(writer& /*out*/, const T& /*value*/) {}
  static T read(reader& /*in*/) { throw_corrupt("it holds a type that cannot cross"); }
};

template <class T>
void write_value(writer& out, const T& value) {
  codec<std::remove_cv_t<T>>::write(out, value);
}

template <class T>
std::remove_cv_t<T> read_value(reader& in) {
  return codec<std::remove_cv_t<T>>::read(in);
}

template <class T>
void read_into(reader& in, T& value) {
  if constexpr (std::is_const_v<T>) {
    static_assert(never<T>, "ferry: a const field cannot be read back here. Remove the const.");
  } else if constexpr (requires { codec<T>::read_into(in, value); }) {
    codec<T>::read_into(in, value);
  } else if constexpr (std::is_move_assignable_v<T>) {
    value = read_value<T>(in);
  } else {
    T fresh = read_value<T>(in);
    value.~T();
    ::new (static_cast<void*>(&value)) T(std::move(fresh));
  }
}

inline void write_count(writer& out, std::uint64_t count) { out.put(&count, sizeof count); }

template <class T>
void write_elements(writer& out, const T* elements, std::size_t count) {
  if constexpr (bitwise<T>) {
    out.put(elements, count * sizeof(T));
  } else {
    for (std::size_t i = 0; i < count; ++i) write_value(out, elements[i]);
  }
}

template <class T>
void read_elements(reader& in, T* elements, std::size_t count) {
  if constexpr (bitwise<T>) {
    in.get(elements, count * sizeof(T));
  } else {
    for (std::size_t i = 0; i < count; ++i) read_into(in, elements[i]);
  }
}

template <class T>
std::size_t read_count_of(reader& in) {
  return in.get_count(bitwise<T> ? sizeof(T) : 1);
}

template <class T>
T from_bytes(const std::byte* bytes) noexcept {
  alignas(T) std::byte storage[sizeof(T)];
  std::memcpy(storage, bytes, sizeof(T));
  return *std::launder(reinterpret_cast<T*>(storage));
}

template <class T>
struct codec<T, form::bytes> {
  static_assert(std::is_trivially_destructible_v<T>,
                "ferry: send_as_bytes is set for a type with a destructor, which owns more than its bytes. "
                "Say what to send: void serialize(auto& archive) { archive(a, b); }");

  static void write(writer& out, const T& value) { out.put(&value, sizeof(T)); }
  static T read(reader& in) { return from_bytes<T>(in.take(sizeof(T))); }
};

template <>
struct codec<bool, form::boolean> {
  static void write(writer& out, bool value) { write_value(out, static_cast<std::uint8_t>(value)); }
  static bool read(reader& in) {
    const auto byte = read_value<std::uint8_t>(in);
    if (byte > 1) throw_corrupt("a bool is neither true nor false");
    return byte != 0;
  }
};

/// Crosses as IEEE binary128, which holds every x87 value exactly.
template <>
struct codec<long double, form::long_double> {
  static void write(writer& out, long double value);
  static long double read(reader& in);
};

template <class T>
struct codec<T, form::empty> {
  static void write(writer& out, const T& /*value*/) { write_value(out, std::uint8_t{0}); }
  static T read(reader& in) {
    in.take(1);
    return T();
  }
};

using code_pointer = void (*)();

/// Writes which binary holds `code`, and where. Reading throws `ferry::error` unless that very binary is loaded.
void write_code_pointer(writer& out, code_pointer code, const std::type_info& type);
code_pointer read_code_pointer(reader& in, const std::type_info& type);

template <class T>
struct codec<T, form::code_pointer> {
  static void write(writer& out, T function) {
    write_code_pointer(out, reinterpret_cast<code_pointer>(function), typeid(T));
  }
  static T read(reader& in) { return reinterpret_cast<T>(read_code_pointer(in, typeid(T))); }
};

}  // namespace ferry::detail
