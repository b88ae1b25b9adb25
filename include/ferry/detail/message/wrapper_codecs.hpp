// Codecs for the standard types that wrap a few values.
#pragma once

#include <ferry/detail/message/codec.hpp>

#include <cstdint>
#include <tuple>
#include <type_traits>
#include <utility>

namespace ferry::detail {

template <template <class...> class Tuple, class... Elements>
struct codec<Tuple<Elements...>, form::tuple> {
  static_assert(!(std::is_reference_v<Elements> || ...),
                "ferry: this pair or tuple holds a reference, an address that means nothing in another process. "
                "Hold the value instead.");

  static void write(writer& out, const Tuple<Elements...>& tuple) {
    std::apply([&out](const auto&... elements) { (write_value(out, elements), ...); }, tuple);
  }
  static Tuple<Elements...> read(reader& in) { return Tuple<Elements...>{read_value<Elements>(in)...}; }
};

template <class T>
struct codec<T, form::optional> {
  static void write(writer& out, const T& optional) {
    write_value(out, optional.has_value());
    if (optional.has_value()) write_value(out, *optional);
  }
  static T read(reader& in) {
    if (!read_value<bool>(in)) return T();
    return T(std::in_place, read_value<typename T::value_type>(in));
  }
};

[[noreturn]] void throw_valueless_variant();

template <template <class...> class Variant, class... Alternatives>
struct codec<Variant<Alternatives...>, form::variant> {
  using variant = Variant<Alternatives...>;

  static void write(writer& out, const variant& value) {
    if (value.valueless_by_exception()) throw_valueless_variant();
    write_value(out, static_cast<std::uint16_t>(value.index()));
    visit([&out](const auto& alternative) { write_value(out, alternative); }, value);
  }
  static variant read(reader& in) { return read_chosen(in, std::index_sequence_for<Alternatives...>{}); }

 private:
  template <std::size_t Index, class Alternative>
  static variant read_alternative(reader& in) {
    return variant(std::in_place_index<Index>, read_value<Alternative>(in));
  }

  template <std::size_t... Indices>
  static variant read_chosen(reader& in, std::index_sequence<Indices...> /*indices*/) {
    constexpr variant (*readers[])(reader&) = {read_alternative<Indices, Alternatives>...};
    const auto index = read_value<std::uint16_t>(in);
    if (index >= sizeof...(Indices)) throw_corrupt("a variant has no such alternative");
    return readers[index](in);
  }
};

template <class T>
struct codec<T, form::complex> {
  static void write(writer& out, const T& number) {
    write_value(out, number.real());
    write_value(out, number.imag());
  }
  static T read(reader& in) {
    return T{read_value<typename T::value_type>(in), read_value<typename T::value_type>(in)};
  }
};

template <class T>
struct codec<T, form::chrono_duration> {
  static void write(writer& out, const T& span) { write_value(out, span.count()); }
  static T read(reader& in) { return T(read_value<typename T::rep>(in)); }
};

template <class T>
struct codec<T, form::chrono_time_point> {
  static void write(writer& out, const T& moment) { write_value(out, moment.time_since_epoch()); }
  static T read(reader& in) { return T(read_value<typename T::duration>(in)); }
};

template <class T>
struct codec<T, form::path> {
  static void write(writer& out, const T& path) { write_value(out, path.native()); }
  static T read(reader& in) { return T(read_value<typename T::string_type>(in)); }
};

template <class T>
struct codec<T, form::unique_ptr> {
  using element = typename T::element_type;
  static_assert(standard_class<typename T::deleter_type> && std::is_empty_v<typename T::deleter_type>,
                "ferry: a unique_ptr with its own deleter cannot be rebuilt. Send the value it points to.");
  static_assert(!std::is_polymorphic_v<element> || std::is_final_v<element>,
                "ferry: a unique_ptr to a polymorphic class would lose the derived part. "
                "Send a std::variant of the concrete types.");

  static void write(writer& out, const T& pointer) {
    write_value(out, pointer != nullptr);
    if (pointer == nullptr) return;
    check_stack_room();
    write_value(out, *pointer);
  }
  static T read(reader& in) {
    if (!read_value<bool>(in)) return T();
    check_stack_room();
    return T(new element(read_value<element>(in)));
  }
};

}  // namespace ferry::detail
