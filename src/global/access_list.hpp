// Accesses to single elements: as a message, and carried out.
#pragma once

#include "global/messages.hpp"

namespace ferry::detail {

/// Builds a `global_message::elements`.
class access_list {
 public:
  /// The caller sends it once it is full.
  void add(const resource& part, element_access how, std::size_t element_size, std::uint64_t offset,
           const void* operands);

  [[nodiscard]] bool empty() const noexcept { return group_.count == 0; }

  /// Whether it has nearly filled a frame.
  [[nodiscard]] bool is_full() const noexcept { return bytes_.size() >= max_frame_size - 256; }

  /// Leaves it empty.
  void send(network& net, int peer, std::uint32_t request);

 private:
  std::byte* extend(std::size_t size);
  void end_group() noexcept;

  byte_buffer bytes_;
  access_group group_;
  std::size_t group_at_ = 0;
};

/// Acts on an element. `result` gets what it was, unless it is null.
using element_actor = void (*)(std::byte* element, std::size_t size, const std::byte* operands, std::byte* result);

/// Throws `ferry::error` if the access does not suit elements of that size.
element_actor actor_for(element_access how, std::size_t element_size);

}  // namespace ferry::detail
