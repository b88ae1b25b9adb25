// Codecs for arrays and the standard containers.
#pragma once

#include <ferry/detail/message/codec.hpp>

#include <type_traits>
#include <utility>

namespace ferry::detail {

template <class Element, std::size_t Count>
struct codec<Element[Count], form::array> {
  static void write(writer& out, const Element (&array)[Count]) { write_elements(out, array, Count); }
  static void read_into(reader& in, Element (&array)[Count]) { read_elements(in, array, Count); }
};

template <class T>
struct codec<T, form::array> {
  static void write(writer& out, const T& array) {
    if (array.empty()) out.put(&padding, sizeof(T));
    write_elements(out, array.data(), array.size());
  }
  static void read_into(reader& in, T& array) {
    if (array.empty()) in.take(sizeof(T));
    read_elements(in, array.data(), array.size());
  }
  static T read(reader& in) {
    T array{};
    read_into(in, array);
    return array;
  }

 private:
  static constexpr raw_bytes<std::conditional_t<std::tuple_size_v<T> == 0, T, char>> padding{};
};

/// A comparison or hash with state would be rebuilt without it.
template <class T>
concept has_stateful_policy = requires { requires !std::is_empty_v<typename T::key_compare>; } || requires {
  requires !std::is_empty_v<typename T::hasher>;
} || requires { requires !std::is_empty_v<typename T::key_equal>; } || requires {
  typename T::container_type;
  requires !std::is_empty_v<typename T::value_compare>;
};

template <class T>
struct stateless_policy_check {
  static_assert(!has_stateful_policy<T>,
                "ferry: this container's comparison or hash has state, which does not cross. "
                "Use an empty function object, or send the elements in a std::vector.");
};

template <class T>
struct codec<T, form::container> : stateless_policy_check<T> {
  using element = typename T::value_type;

  static void write(writer& out, const T& container) {
    write_count(out, size_of(container));
    if constexpr (is_flat()) {
      write_elements(out, container.data(), container.size());
    } else {
      if constexpr (std::is_class_v<element>) check_stack_room();
      for (const auto& item : container) write_value<element>(out, item);
    }
  }

  static T read(reader& in) {
    T container;
    const std::size_t count = read_count_of<element>(in);
    if constexpr (is_flat()) {
      container.resize(count);
      read_elements(in, container.data(), count);
    } else {
      if constexpr (std::is_class_v<element>) check_stack_room();
      for (std::size_t i = 0; i < count; ++i) append(in, container);
      if constexpr (is_forward_list) container.reverse();
    }
    return container;
  }

 private:
  static constexpr bool is_forward_list = requires(T& list) { list.before_begin(); };

  static constexpr bool is_flat() {
    return requires(T& container) { requires bitwise<std::remove_pointer_t<decltype(container.data())>>; };
  }

  static std::size_t size_of(const T& container) {
    if constexpr (is_forward_list) {
      std::size_t count = 0;
      for (auto item = container.begin(); item != container.end(); ++item) ++count;
      return count;
    } else {
      return container.size();
    }
  }

  static void append(reader& in, T& container) {
    if constexpr (requires { typename T::mapped_type; }) {
      auto key = read_value<typename T::key_type>(in);
      container.emplace_hint(container.end(), std::move(key), read_value<typename T::mapped_type>(in));
    } else if constexpr (requires { typename T::key_type; }) {
      container.emplace_hint(container.end(), read_value<element>(in));
    } else if constexpr (is_forward_list) {
      container.push_front(read_value<element>(in));
    } else {
      container.push_back(read_value<element>(in));
    }
  }
};

template <class T>
struct codec<T, form::adaptor> : stateless_policy_check<T> {
  static void write(writer& out, const T& adaptor) { write_value(out, adaptor.*opened::container()); }
  static T read(reader& in) {
    T adaptor;
    adaptor.*opened::container() = read_value<typename T::container_type>(in);
    return adaptor;
  }

 private:
  /// The standard names the protected container `c`.
  struct opened : T {
    static constexpr auto container() { return &opened::c; }
  };
};

template <class T>
struct codec<T, form::valarray> {
  static void write(writer& out, const T& array) {
    write_count(out, array.size());
    if (array.size() != 0) write_elements(out, &array[0], array.size());
  }
  static T read(reader& in) {
    T array(read_count_of<typename T::value_type>(in));
    if (array.size() != 0) read_elements(in, &array[0], array.size());
    return array;
  }
};

}  // namespace ferry::detail
