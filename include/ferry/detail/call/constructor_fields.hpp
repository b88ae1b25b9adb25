// `ferry::fields` as the argument of a constructor, whose parameters cannot be found out. So its arguments cross as
// what they are, and become a struct only when the constructor asks for one.
#pragma once

#include <ferry/detail/call/invocation.hpp>

#include <cstddef>
#include <span>
#include <type_traits>
#include <utility>

namespace ferry::detail {

/// The parameter that an argument of `fields` crosses as.
template <class Held>
struct undeclared_field {
  using type = as_value<typename deduced_parameter<Held>::type>;
};
template <remote_range Held>
struct undeclared_field<Held> {
  using type = slice_or_span<typename Held::value_type>;
};
template <class T, std::size_t Extent>
struct undeclared_field<std::span<T, Extent>> {
  using type = std::span<const T, Extent>;
};
template <class... Held>
struct undeclared_field<field_pack<Held...>> {
  using type = type_list<typename undeclared_field<std::remove_cvref_t<Held>>::type...>;
};

template <class P, class T>
class parameter<P, slice_or_span<T>> : public parameter<buffer_slice<T>> {
 public:
  using parameter<buffer_slice<T>>::parameter;

  static slice_or_span<T> convert(const buffer_slice<T>& slice) noexcept { return {slice}; }
  static void write(writer& out, const slice_or_span<T>& converted) { write_value(out, converted.slice); }
};

/// Receives a pack as a pack.
template <class P, class... Fields>
class parameter<P, type_list<Fields...>> : public field_parameters<type_list<Fields...>> {
 public:
  using field_parameters<type_list<Fields...>>::field_parameters;
  using pack = field_pack<std::remove_cvref_t<passed_as<Fields>>...>;

  template <class Argument>
  static constexpr bool check() {
    return check_each_field(type_list<Fields...>{}, typename std::remove_cvref_t<Argument>::types{});
  }

  pack get() {
    return this->apply([](auto&&... each) { return pack(std::in_place, std::forward<decltype(each)>(each)...); });
  }
};

/// Converts to any plain struct with as many fields.
template <class Fields>
class constructor_fields {
  using pack = typename parameter<Fields>::pack;

 public:
  constructor_fields(pack&& values) : values_(std::move(values)) {}

  template <class Struct>
    requires(count_to_fill<std::remove_const_t<Struct>>() == count_of(Fields{}))
  operator Struct() && {
    using filled = std::remove_const_t<Struct>;
    if constexpr (check_fields<filled, pack>()) return fill_here<filled>(std::move(values_));
  }

 private:
  pack values_;
};

template <class P, class Fields>
class parameter<P, constructor_fields<Fields>> : public parameter<Fields> {
 public:
  using parameter<Fields>::parameter;

  constructor_fields<Fields> get() { return parameter<Fields>::get(); }
};

}  // namespace ferry::detail
