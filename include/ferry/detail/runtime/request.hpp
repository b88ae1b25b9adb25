#pragma once

#include <ferry/detail/message/values.hpp>
#include <ferry/detail/runtime/completion.hpp>

namespace ferry::detail {

/// Completed by another process's reply.
class request : public completion {
 public:
  request() noexcept {}  // NOLINT(modernize-use-equals-default): leaves `small_` uninitialised.

  /// Null unless the payload is a few bytes, and exactly that many.
  [[nodiscard]] const std::byte* short_payload(std::size_t size) const noexcept {
    return size <= sizeof small_ && size == payload_size_ ? small_ : nullptr;
  }

  [[nodiscard]] bytes_view payload() const noexcept {
    return payload_size_ <= sizeof small_ ? bytes_view(small_, payload_size_) : large_.view().last(payload_size_);
  }

  std::uint32_t number = 0;  ///< In its header.
  std::uint8_t unit = 0;     ///< Which target of the answering process it went to.

 private:
  friend class request_table;

  std::size_t payload_size_ = 0;
  byte_buffer large_;
  std::byte small_[48];
};

template <class R>
R read_reply(const request& reply) {
  reader in(reply.payload());
  R result = read_value<R>(in);
  in.expect_end();
  return result;
}

template <class R>
R take_reply(completion& state) {
  if constexpr (!std::is_void_v<R>) {
    const auto& reply = static_cast<const request&>(state);
    if constexpr (bitwise<R>) {
      if (const std::byte* bytes = reply.short_payload(sizeof(R))) [[likely]] {
        return from_bytes<R>(bytes);
      }
    }
    return read_reply<R>(reply);
  }
}

}  // namespace ferry::detail
