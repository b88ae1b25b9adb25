// The callables behind `remote<T>`.
#pragma once

#include <ferry/detail/call/carried.hpp>
#include <ferry/detail/call/constructor_fields.hpp>
#include <ferry/detail/call/invocation.hpp>
#include <ferry/detail/memory/resource.hpp>

#include <bit>
#include <cstdint>
#include <type_traits>
#include <typeinfo>
#include <utility>

namespace ferry::detail {

// On the object's target, in a call.

/// Takes ownership.
resource adopt_object(void* object, void (*destroy)(void*), const std::type_info& type);

/// Throws `ferry::error` unless it is here, and of that type.
void* find_object(const resource& name, const std::type_info& type);

template <class T, class... Ps>
struct object_maker {
  static_assert(
      requires(Ps... arguments) { new T(std::forward<Ps>(arguments)...); },
      "ferry: no constructor of this class takes these arguments. A buffer arrives as a ferry::buffer_slice, and "
      "ferry::fields needs one argument for each field of a plain struct.");

  resource operator()(Ps... arguments) const {
    return adopt_object(
        new T(std::forward<Ps>(arguments)...), [](void* object) { delete static_cast<T*>(object); }, typeid(T));
  }
};

/// A constructor is given a buffer as a slice, which unlike a span it may keep.
template <class Argument>
struct constructor_parameter : deduced_parameter<Argument> {};
template <remote_range Argument>
struct constructor_parameter<Argument> {
  using type = buffer_slice<typename Argument::value_type>;
};

template <class... Held>
struct constructor_parameter<field_pack<Held...>> {
  using type = constructor_fields<typename undeclared_field<field_pack<Held...>>::type>;
};

template <>
struct codec<object_argument, form::opaque> {
  static void write(writer& out, const object_argument& object) { write_value(out, object.name); }
  static object_argument read(reader& in) { return object_argument(read_value<resource>(in)); }
};

/// A pointer to a member function, as the Itanium C++ ABI lays it out.
struct method_bits {
  std::uintptr_t code_or_slot;
  std::ptrdiff_t adjustment;
};

/// `owner` is any address in the binary that made the pointer: only that binary can be trusted to read a virtual one.
void write_method(writer& out, method_bits method, const std::type_info& type, code_pointer owner);
method_bits read_method(reader& in, const std::type_info& type);

template <class Method>
  requires std::is_member_function_pointer_v<Method>
struct codec<carried<Method>, form::opaque> {
  static void write(writer& out, const carried<Method>& method) {
    if (method.function == nullptr) throw_null_function();
    write_method(out, std::bit_cast<method_bits>(method.function), typeid(Method), virtual_method);
  }
  static carried<Method> read(reader& in) {
    return carried<Method>(std::bit_cast<Method>(read_method(in, typeid(Method))));
  }

 private:
  static void virtual_method() {}
};

template <class T, class Method, class... Arguments>
decltype(auto) invoke_on(T& object, Method& method, Arguments&&... arguments) {
  if constexpr (std::is_member_function_pointer_v<Method>) {
    return (object.*method)(std::forward<Arguments>(arguments)...);
  } else if constexpr (!std::is_member_object_pointer_v<Method>) {  // `carried` refuses that, with the remedy.
    return method(object, std::forward<Arguments>(arguments)...);
  }
}

template <class Self, class... Ps>
type_list<Ps...> without_first(type_list<Self, Ps...>);

/// The parameters after the object.
template <class Method, class... Arguments>
auto method_parameters() {
  if constexpr (std::is_member_function_pointer_v<Method>) {
    return decltype(parameters_of(std::declval<Method>())){};
  } else {
    return decltype(without_first(parameters_for<Method, int, Arguments...>{})){};
  }
}

template <class T, class Method, class Parameters>
struct method_caller;

template <class T, class Method, class... Ps>
struct method_caller<T, Method, type_list<Ps...>> {
  auto operator()(object_argument object, carried<Method> method, Ps... arguments) const {
    const auto run = [&]() -> decltype(auto) {
      return invoke_on(*static_cast<T*>(find_object(object.name, typeid(T))), method.function,
                       std::forward<Ps>(arguments)...);
    };
    return invoke_to_value(run);
  }
};

template <class T, class Method, class... Arguments>
using caller_for = method_caller<T, Method, decltype(method_parameters<Method, Arguments...>())>;

}  // namespace ferry::detail
