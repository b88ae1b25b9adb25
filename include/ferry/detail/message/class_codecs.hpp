// Codecs for the user's own types: plain structs, and classes with a `serialize`.
#pragma once

#include <ferry/detail/message/codec.hpp>

#include <type_traits>

namespace ferry::detail {

/// What `serialize` is given at the sender.
class writing_archive {
 public:
  explicit writing_archive(writer& out) noexcept : out_(out) {}

  template <class... Values>
  void operator()(const Values&... values) {
    (write_value(out_, values), ...);
  }

 private:
  writer& out_;
};

/// What `serialize` is given at the receiver.
class reading_archive {
 public:
  explicit reading_archive(reader& in) noexcept : in_(in) {}

  template <class... Values>
  void operator()(Values&... values) {
    (read_into(in_, values), ...);
  }

 private:
  reader& in_;
};

template <class Class, class Result>
Class* class_of(Result (Class::*)(writing_archive&));

template <class T>
concept inherits_serialize = !std::is_same_v<decltype(class_of(&T::template serialize<writing_archive>)), T*>;

template <class T>
struct codec<T, form::self_described> {
  static_assert(
      !inherits_serialize<T> || has_serialize_function<T>,
      "ferry: this class inherits serialize from a base, which would leave out any fields of its own. "
      "Give it a serialize of its own: void serialize(auto& archive) { base::serialize(archive); archive(a); }");

  static void write(writer& out, const T& value) {
    out.leave_borrowed_space();
    write_value(out, std::uint8_t{0});
    writing_archive archive(out);
    describe(archive, const_cast<T&>(value));  // One `serialize` serves both ways, so it is not const.
  }

  static void read_into(reader& in, T& value) {
    in.take(1);
    reading_archive archive(in);
    describe(archive, value);
  }

  static T read(reader& in) {
    if constexpr (std::is_default_constructible_v<T>) {
      T value = T();
      read_into(in, value);
      return value;
    } else {
      static_assert(never<T>, "ferry: a class with serialize is rebuilt from its default. Add a default constructor.");
    }
  }

 private:
  template <class Archive>
  static void describe(Archive& archive, T& value) {
    if constexpr (has_serialize_member<T> && !inherits_serialize<T>) {
      value.serialize(archive);
    } else if constexpr (has_serialize_function<T>) {
      serialize(archive, value);
    }
  }
};

template <class T, class Fields>
struct struct_codec;

template <class T, class... Fields>
struct struct_codec<T, type_list<Fields...>> {
  static_assert(!(std::is_reference_v<Fields> || ...),
                "ferry: this struct holds a reference, an address that means nothing in another process. "
                "Hold the value instead.");

  static void write(writer& out, const T& value) {
    if constexpr (bitwise<T>) {
      out.put(&value, sizeof(T));
    } else {
      visit_fields(value, [&out](auto /*types*/, const auto&... fields) { (write_value(out, fields), ...); });
    }
  }

  static T read(reader& in) {
    if constexpr (bitwise<T>) {
      return codec<T, form::bytes>::read(in);
    } else if constexpr (built_from_values) {
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wconversion"  // A bit-field is read as its declared type.
      return T{read_value<Fields>(in)...};
#pragma GCC diagnostic pop
    } else {
      T value{};
      visit_fields(value, [&in](auto /*types*/, auto&... fields) { (read_into(in, fields), ...); });
      return value;
    }
  }

 private:
  /// The way that also suits const fields and bit-fields.
  static constexpr bool built_from_values =
      bases_of<T>().empty_bases == 0 && ((!std::is_array_v<Fields> && std::is_default_constructible_v<Fields>) && ...);
};

template <class T>
struct codec<T, form::plain_struct> : struct_codec<T, field_types<T>> {};

}  // namespace ferry::detail
