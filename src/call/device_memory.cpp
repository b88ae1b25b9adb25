// Keeps the spans of a call on the side of the bus where they can be used.
#include <ferry/detail/call/device_memory.hpp>

#include "base/text.hpp"
#include "call/call_job.hpp"

namespace ferry::detail {

const std::byte* place_on_this_target(bytes_view bytes, std::size_t alignment) {
  accelerator* const served = accelerator::current();
  if (served == nullptr || bytes.empty()) return bytes.data();
  std::shared_ptr<std::byte> copy = served->upload(bytes, alignment);
  const std::byte* const address = copy.get();
  // Only this thread runs the device's jobs, and only a call or a task has parameters.
  auto* call = static_cast<function_job*>(scheduler::of_this_device()->running_job());
  call->uploads.push_back({.device_block = std::move(copy)});
  return address;
}

void check_readable(bytes_view bytes) {
  accelerator* const served = accelerator::current();
  if (served == nullptr || !served->holds(bytes)) return;
  throw make_error("a span of the memory of ", served->name(),
                   " cannot be sent as an argument. Use ferry::copy to a vector or a buffer, and pass that");
}

}  // namespace ferry::detail
