#include <ferry/detail/base/shared_handle.hpp>

namespace ferry::detail {

void shared_handle::release(shared_state* state) noexcept {
  if (state->handles_.fetch_sub(1, std::memory_order_acq_rel) == 1) delete state;
}

}  // namespace ferry::detail
