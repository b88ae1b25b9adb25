#pragma once

namespace ferry {

/// Specialise as true for a type that ferry refuses although a copy of its bytes is a copy of its value:
///
///     template <> inline constexpr bool ferry::send_as_bytes<my_union> = true;
///
/// It can then be an argument, a result, a callable or an element of a buffer. You vouch that it holds no address
/// and has one layout in every binary of the job.
template <class T>
inline constexpr bool send_as_bytes = false;

}  // namespace ferry
