// Accesses to single elements: as a message, and carried out.
#pragma once

#include "device/cpu_device.hpp"
#include "runtime/messenger.hpp"

#include <ferry/detail/global/atomics.hpp>
#include <ferry/detail/memory/resource.hpp>

namespace ferry::detail {

/// `access_group`s follow, each with its accesses: an offset, then the operands. Asks for the results.
struct access_elements {
  static constexpr message_type type{160, urgency::prompt};
  static constexpr std::size_t size = sizeof(message_kind) + sizeof(request_number);

  static access_elements read_at(const std::byte* place) noexcept { return {from_bytes<request_number>(place + 1)}; }
  void write_at(std::byte* place) const noexcept {
    place[0] = std::byte{type.kind};
    std::memcpy(place + 1, &request, sizeof request);
  }

  request_number request = no_request;
};

/// Accesses of one sort to one part.
struct access_group {
  resource part;
  std::uint64_t element_size = 0;
  std::uint32_t count = 0;
  element_access how{};
};

static_assert(std::is_trivially_copyable_v<access_group>);

/// Builds an `access_elements`.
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

/// Carries out the accesses for a process of another node, and answers, with an error if an array is gone.
void serve_elements(messenger& messages, cpu_device& memory, int source, access_elements head, reader& in);

}  // namespace ferry::detail
