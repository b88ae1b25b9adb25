#pragma once

#include "device/cuda/context.hpp"

#include <ferry/detail/device/cuda_job.hpp>

#include <atomic>
#include <cstring>

namespace ferry::detail {

/// The host's side of a `cuda_mailbox`.
class host_mailbox {
 public:
  explicit host_mailbox(const cuda_context& context)
      : memory_(context.allocate_page_locked(sizeof(cuda_mailbox))),
        box_(*new(memory_.get()) cuda_mailbox{}),
        on_device_(context.as_device_sees(&box_)) {}

  [[nodiscard]] cuda_mailbox* on_device() const noexcept { return on_device_; }

  /// Any resident kernel of another term ends. Thread-safe.
  void set_term(std::uint64_t term) noexcept { store(box_.request[0], term); }
  [[nodiscard]] bool has_ended(std::uint64_t term) const noexcept { return load(box_.ended_term) == term; }

  void put_request(std::uint32_t number, const void* work, std::size_t size) noexcept {
    for (std::size_t offset = 0; offset < size; offset += 4) {
      std::uint32_t piece = 0;
      std::memcpy(&piece, static_cast<const std::byte*>(work) + offset, std::min<std::size_t>(4, size - offset));
      store(box_.request[1 + offset / 4], std::uint64_t{number} << 32U | piece);
    }
  }

  /// Returns whether that reply has come, which is then in `result`. It is wiped, since numbers come round again.
  bool take_reply(std::uint32_t number, void* result, std::size_t size) noexcept {
    const std::span<std::uint64_t> words(box_.reply, cuda_mailbox::words_for(size));
    for (std::uint64_t& word : words) {
      if (load(word) >> 32U != number) return false;
    }
    for (std::size_t offset = 0; offset < size; offset += 4) {
      const auto piece = static_cast<std::uint32_t>(load(words[offset / 4]));
      std::memcpy(static_cast<std::byte*>(result) + offset, &piece, std::min<std::size_t>(4, size - offset));
    }
    for (std::uint64_t& word : words) store(word, 0);
    return true;
  }

 private:
  static std::uint64_t load(std::uint64_t& word) noexcept {
    return std::atomic_ref(word).load(std::memory_order_acquire);
  }
  static void store(std::uint64_t& word, std::uint64_t value) noexcept {
    std::atomic_ref(word).store(value, std::memory_order_release);
  }

  cuda_context::owned_memory memory_;
  cuda_mailbox& box_;
  cuda_mailbox* on_device_;
};

}  // namespace ferry::detail
