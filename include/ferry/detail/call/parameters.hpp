// How an argument becomes a parameter in another process.
#pragma once

#include <ferry/buffer.hpp>
#include <ferry/detail/call/call_messages.hpp>
#include <ferry/detail/call/callables.hpp>
#include <ferry/detail/call/device_memory.hpp>
#include <ferry/detail/call/filled_structs.hpp>
#include <ferry/detail/message/values.hpp>

#include <cstdint>
#include <span>
#include <type_traits>
#include <utility>

namespace ferry::detail {

/// As a parameter is initialised: by no explicit constructor. The warnings belong to the user's call, if anywhere.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wconversion"
#pragma GCC diagnostic ignored "-Wfloat-conversion"
#pragma GCC diagnostic ignored "-Wsign-conversion"
template <class To, class From>
To implicitly(From&& from) {
  return std::forward<From>(from);  // NOLINT(bugprone-narrowing-conversions)
}
#pragma GCC diagnostic pop

/// Says why `P` cannot take a copy, or is true.
template <class P>
constexpr bool check_takes_copy() {
  constexpr bool takes_copy = !std::is_lvalue_reference_v<P> || std::is_const_v<std::remove_reference_t<P>>;
  static_assert(takes_copy,
                "ferry: a non-const reference parameter would change a copy in another process. Take it by value "
                "or const reference and return the result, or take a std::span and pass a ferry::buffer.");
  return takes_copy;
}

/// Says why the result of `ferry::fields` cannot fill the struct, or is true.
template <class Struct, class Pack>
constexpr bool check_fields();

/// Builds the struct in this process.
template <class Struct, class Pack>
Struct fill_here(Pack&& pack);

/// For a parameter of type `P`:
/// - `convert(argument)` converts at the caller, as a local call would;
/// - `write(out, converted)` sends that. What is sent depends on `P` alone, so one handler serves every call site;
/// - an object of this class receives it, and `get()` gives what to pass to the function.
template <class P, class Value = std::remove_cvref_t<P>>
class parameter {
 public:
  template <class Argument>
  static constexpr bool check() {
    if constexpr (!check_takes_copy<P>()) {
    } else if constexpr (fields_argument<Argument>) {
      return check_fields<Value, std::remove_cvref_t<Argument>>();
    } else if constexpr (std::is_abstract_v<Value>) {
      static_assert(never<P>,
                    "ferry: a reference to an abstract class would lose the derived part. Take the concrete type, or "
                    "a std::variant of the concrete types.");
    } else if constexpr (sizeof(codec<Value>) == 0) {  // Has a type that cannot cross say why.
    } else if constexpr (!std::is_same_v<std::remove_cvref_t<Argument>, Value> &&
                         !std::is_convertible_v<Argument, Value>) {
      static_assert(remote_range<Argument>, "ferry: an argument does not convert to its parameter's type.");
      static_assert(!remote_range<Argument>,
                    "ferry: a buffer fills a std::span or a ferry::buffer_slice parameter of its element type.");
    } else {
      return true;
    }
    return false;
  }

  template <class Argument>
  static decltype(auto) convert(Argument&& argument) {
    check_binds_whole<P>(argument);
    if constexpr (fields_argument<Argument>) {
      return fill_here<Value>(std::forward<Argument>(argument));
    } else if constexpr (std::is_same_v<std::remove_cvref_t<Argument>, Value>) {
      if constexpr (form_of<Value>() == form::bytes && !standard_class<Value>) check_state_of(argument);  // A lambda.
      return static_cast<const Value&>(argument);
    } else {
      return implicitly<Value>(std::forward<Argument>(argument));
    }
  }

  static void write(writer& out, const Value& value) { write_value(out, value); }

  parameter(incoming_call& call) : value_(read_value<Value>(call.arguments)) {}
  Value&& get() noexcept { return std::move(value_); }

 private:
  std::conditional_t<std::is_abstract_v<Value>, no_value, Value> value_;  // So that `check` gives the first error.
};

/// A run of elements that was sent. It is used where it lies in the message, if the bytes are the elements.
template <class T>
class sent_elements {
 public:
  static void write(writer& out, std::span<const T> elements) {
    write_count(out, elements.size());
    if constexpr (stays_in_message) out.align(alignof(T));
    write_elements(out, elements.data(), elements.size());
  }

  sent_elements() = default;
  sent_elements(const sent_elements&) = delete;
  sent_elements& operator=(const sent_elements&) = delete;
  ~sent_elements() { delete[] owned_; }

  std::span<const T> read(reader& in) {
    const std::size_t count = read_count_of<T>(in);
    if constexpr (stays_in_message) {
      in.align(alignof(T));
      return {reinterpret_cast<const T*>(in.take(count * sizeof(T))), count};
    } else {
      owned_ = new T[count]();
      read_elements(in, owned_, count);
      return {owned_, count};
    }
  }

 private:
  static constexpr bool stays_in_message = bitwise<T> && alignof(T) <= message_alignment;

  T* owned_ = nullptr;
};

template <class P, class T, std::size_t Extent>
class parameter<P, std::span<T, Extent>> {
  using element = std::remove_const_t<T>;
  static constexpr access how = std::is_const_v<T> ? access::read : access::write;

 public:
  template <class Argument>
  static constexpr bool check() {
    if constexpr (remote_range<Argument>) {
      constexpr bool same_elements = std::is_same_v<typename std::remove_cvref_t<Argument>::value_type, element>;
      static_assert(same_elements, "ferry: the buffer's element type is not that of the std::span parameter.");
      return same_elements;
    } else if constexpr (!std::is_const_v<T>) {
      static_assert(never<P>,
                    "ferry: a std::span<T> parameter fed from local data would change a copy in another process. "
                    "Pass a ferry::buffer, or take a std::span<const T> and return the result.");
    } else if constexpr (!std::is_convertible_v<Argument, std::span<T, Extent>>) {
      static_assert(never<P>,
                    "ferry: a std::span parameter takes a buffer, or a contiguous range of its element type.");
    } else {
      return true;
    }
    return false;
  }

  template <class Argument>
  static auto convert(Argument&& argument) {
    if constexpr (remote_range<Argument>) {
      if (Extent != std::dynamic_extent && argument.size() != Extent) throw_wrong_extent(argument.size(), Extent);
      return buffer_use{region_of(argument), how};
    } else {
      const std::span<const element> elements = std::span<T, Extent>(std::forward<Argument>(argument));
      check_readable(std::as_bytes(elements));
      return elements;
    }
  }

  static void write(writer& out, const buffer_use& /*use*/) { write_value(out, true); }
  static void write(writer& out, std::span<const element> elements) {
    write_value(out, false);
    sent_elements<element>::write(out, elements);
  }

  parameter(incoming_call& call) : span_(receive(call)) {}
  std::conditional_t<std::is_lvalue_reference_v<P>, std::span<T, Extent>&, std::span<T, Extent>> get() noexcept {
    return span_;
  }

 private:
  std::span<T, Extent> receive(incoming_call& call) {
    const std::span<T> elements = read_value<bool>(call.arguments) ? from_buffer(call) : from_message(call);
    if (Extent != std::dynamic_extent && elements.size() != Extent) throw_corrupt("a span has the wrong extent");
    return std::span<T, Extent>(elements.data(), elements.size());
  }

  static std::span<T> from_buffer(incoming_call& call) {
    const std::span<std::byte> bytes = call.next_buffer(how, sizeof(T), alignof(T));
    return {reinterpret_cast<T*>(bytes.data()), bytes.size() / sizeof(T)};
  }

  std::span<T> from_message(incoming_call& call) {
    if constexpr (std::is_const_v<T>) {
      return on_this_target(sent_.read(call.arguments));
    } else {
      throw_corrupt("it sends data for a span that must be a buffer");
    }
  }

  sent_elements<element> sent_;
  std::span<T, Extent> span_;
};

template <class P, class T>
class parameter<P, host_span<T>> {
 public:
  template <class Argument>
  static constexpr bool check() {
    return true;
  }

  static std::span<const T> convert(std::span<const T> elements) noexcept { return elements; }
  static void write(writer& out, std::span<const T> elements) { sent_elements<T>::write(out, elements); }

  parameter(incoming_call& call) : elements_(sent_.read(call.arguments)) {}
  [[nodiscard]] host_span<T> get() const noexcept { return elements_; }

 private:
  sent_elements<T> sent_;
  std::span<const T> elements_;
};

template <class P, class T, std::size_t Count>
class parameter<P, T[Count]> {
 public:
  template <class Argument>
  static constexpr bool check() {
    static_assert(never<P>, "ferry: a parameter cannot be a reference to a C array. Take a std::array or a std::span.");
    return false;
  }
};

template <class P, class Char, class Traits>
class parameter<P, std::basic_string_view<Char, Traits>> {
  using view = std::basic_string_view<Char, Traits>;

 public:
  template <class Argument>
  static constexpr bool check() {
    static_assert(std::is_convertible_v<Argument, view>,
                  "ferry: an argument does not convert to its parameter's type.");
    return std::is_convertible_v<Argument, view>;
  }

  static view convert(view text) noexcept { return text; }
  static void write(writer& out, view text) { sent_elements<Char>::write(out, {text.data(), text.size()}); }

  parameter(incoming_call& call) : characters_(sent_.read(call.arguments)) {}
  [[nodiscard]] view get() const noexcept { return {characters_.data(), characters_.size()}; }

 private:
  sent_elements<Char> sent_;
  std::span<const Char> characters_;
};

template <class... Fields, class... Held>
constexpr bool check_each_field(type_list<Fields...> /*fields*/, type_list<Held...> /*arguments*/) {
  return (parameter<Fields>::template check<const Held&>() && ...);
}

template <class Struct, class Pack>
constexpr bool check_fields() {
  if constexpr (check_field_count<Struct, count_of(typename Pack::types{})>()) {
    return check_each_field(fields_to_fill<Struct>{}, typename Pack::types{});
  } else {
    return false;
  }
}

template <class Field, class Argument>
Field fill_field_here(Argument&& argument) {
  if constexpr (fields_argument<Argument>) {
    return fill_here<Field>(std::forward<Argument>(argument));
  } else if constexpr (is_span<Field> && remote_range<Argument>) {
    const auto elements = argument.local();
    if (Field::extent != std::dynamic_extent && elements.size() != Field::extent) {
      throw_wrong_extent(elements.size(), Field::extent);
    }
    return Field(elements.data(), elements.size());
  } else if constexpr (is_span<Field> && !is_span<std::remove_cvref_t<Argument>>) {
    return pass_on<Field>(argument);
  } else if constexpr (std::is_convertible_v<Argument, Field>) {
    return implicitly<Field>(std::forward<Argument>(argument));
  } else {
    static_assert(never<Field>,
                  "ferry: a field that cannot be copied needs a temporary. Write ferry::fields(std::move(value)) in "
                  "the call itself.");
  }
}

/// An element of a `Pack` that is a temporary can be moved from, unless the pack only refers to it.
template <class Pack, class Held, class Element>
decltype(auto) forward_element(Element& element) noexcept {
  if constexpr (std::is_lvalue_reference_v<Pack> || std::is_reference_v<Held>) {
    return std::as_const(element);
  } else {
    return std::move(element);
  }
}

template <class Struct, class Pack, class... Fields, class... Held>
Struct fill_each_here(Pack&& pack, type_list<Fields...> /*fields*/, type_list<Held...> /*arguments*/) {
  return pack.apply([](auto&... each) {
    return build_struct<Struct>(fill_field_here<Fields>(forward_element<Pack, Held>(each))...);
  });
}

template <class Struct, class Pack>
Struct fill_here(Pack&& pack) {
  return fill_each_here<Struct>(std::forward<Pack>(pack), fields_to_fill<Struct>{},
                                typename std::remove_cvref_t<Pack>::types{});
}

/// Sends the elements of a pack, and receives them, as if each were a parameter.
template <class Fields>
class field_parameters;

template <class... Fields>
class field_parameters<type_list<Fields...>> {
 public:
  template <class... Held>
  static auto convert(const field_pack<Held...>& pack) {
    using converted = field_pack<decltype(parameter<Fields>::convert(std::declval<const Held&>()))...>;
    return pack.apply([](auto&... each) { return converted(std::in_place, parameter<Fields>::convert(each)...); });
  }

  template <class... Converted>
  static void write(writer& out, const field_pack<Converted...>& converted) {
    converted.apply([&out](const auto&... each) { (parameter<Fields>::write(out, each), ...); });
  }

  field_parameters(incoming_call& call) : received_(std::in_place, once_for<Fields>(call)...) {}

 protected:
  /// Returns `visit(values...)`.
  template <class Visitor>
  auto apply(Visitor visit) {
    return received_.apply([visit](auto&... each) { return visit(each.get()...); });
  }

 private:
  field_pack<parameter<Fields>...> received_;
};

template <class P, struct_with_views Struct>
class parameter<P, Struct> : public field_parameters<fields_to_fill<Struct>> {
 public:
  using field_parameters<fields_to_fill<Struct>>::field_parameters;

  template <class Argument>
  static constexpr bool check() {
    if constexpr (!check_takes_copy<P>()) {
    } else if constexpr (!fields_argument<Argument>) {
      static_assert(never<P>,
                    "ferry: a span or a view in a struct is an address, which means nothing in another process. Pass "
                    "ferry::fields(a, b, ...), with a buffer or local data for each span.");
    } else {
      return check_fields<Struct, std::remove_cvref_t<Argument>>();
    }
    return false;
  }

  Struct get() {
    return this->apply([](auto&&... each) { return build_struct<Struct>(std::forward<decltype(each)>(each)...); });
  }
};

}  // namespace ferry::detail
