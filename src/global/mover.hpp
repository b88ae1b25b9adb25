// Copies of many elements, carried out by the calling thread. None needs the runtime's lock.
#pragma once

#include <ferry/detail/global/view.hpp>

namespace ferry::detail {

// The local elements must have the view's extents.
void read_global(const global_view& from, const local_elements& to);
void write_global(const local_elements& from, const global_view& to);

/// Those elements of `to` that this process owns. The views must have the same extents, and must not overlap.
void fill_own_part(const global_view& from, const global_view& to);

}  // namespace ferry::detail
