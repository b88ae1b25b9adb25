#pragma once

#include <ferry/detail/call/field_pack.hpp>

#include <utility>

namespace ferry {

/// One argument that fills a plain struct parameter, field by field. Each field is filled as a parameter of its type
/// would be: a buffer fills a span, a value fills a value, and another `fields` fills a nested struct or an array.
///
/// The result may be kept and passed many times. It holds a buffer as a slice, and copies temporaries, strings and
/// small plain values. It refers to any other variable, such as a `std::vector`, which must outlive it.
template <class... Arguments>
[[nodiscard]] auto fields(Arguments&&... arguments) {
  return detail::field_pack<detail::held_as<Arguments>...>(std::in_place,
                                                           detail::hold(std::forward<Arguments>(arguments))...);
}

}  // namespace ferry
