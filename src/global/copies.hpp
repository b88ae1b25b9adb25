// Copies between two global arrays. None needs the runtime's lock.
#pragma once

#include <ferry/detail/global/view.hpp>
#include <ferry/detail/memory/resource.hpp>

#include <span>

namespace ferry::detail {

/// Throws `ferry::error` unless they are equal.
void check_same_extents(std::size_t rank, const point& from, const point& to);

/// Whether they may have an element in common.
bool may_overlap(const global_view& one, const global_view& other);

/// Has each target of `to` fetch its part. They must not overlap.
void fill_all_parts(const global_view& from, const global_view& to);

/// Waits for this thread's calls and copies that conflict with the uses, which are those of a copy or a save.
/// Throws the uncollected error of a call that was to write what they read.
void await_earlier_uses(std::span<const buffer_use> uses);

}  // namespace ferry::detail
