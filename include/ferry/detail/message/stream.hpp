#pragma once

#include <ferry/detail/message/byte_buffer.hpp>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <typeinfo>

namespace ferry::detail {

struct buffer_use;
struct code_list;
struct resource;

/// Throws the `ferry::error` for a message that cannot be what its sender wrote.
[[noreturn]] void throw_corrupt(const char* what_is_wrong);

/// Throws the `ferry::error` for a callable whose copies must stay alike, and one of which has changed.
[[noreturn]] void throw_changed_state(const std::type_info& callable);

/// Throws `ferry::error` when a recursive value is about to overflow the stack.
void check_stack_room();

/// Builds a message in borrowed space, such as a transport's ring, and moves it to space of its own if it must.
class writer {
 public:
  writer() noexcept { start_in(local_); }
  writer(const writer&) = delete;
  writer& operator=(const writer&) = delete;

  void put(const void* data, std::size_t size) {
    if (size != 0) std::memcpy(extend(size), data, size);
  }

  /// Appends `size` bytes for the caller to fill.
  std::byte* extend(std::size_t size) {
    if (size > static_cast<std::size_t>(end_ - cursor_)) [[unlikely]] {
      relocate(size);
    }
    return std::exchange(cursor_, cursor_ + size);
  }

  void align(std::size_t alignment) {
    const std::size_t padding = (0 - size()) % alignment;
    std::memset(extend(padding), 0, padding);
  }

  /// Gives borrowed space back. Call it before code that may be slow or may use ferry.
  void leave_borrowed_space() {
    if (borrowed_) relocate(0);
  }

  /// Notes that the message names `what`, which should live until the message has been dealt with.
  virtual void keep_alive(const resource& /*what*/) {}

  /// Notes that it reads or writes part of a global array, so that the sender's copies can keep their order with it.
  virtual void add_use(const buffer_use& /*use*/) {}

  [[nodiscard]] std::byte* data() const noexcept { return begin_; }
  [[nodiscard]] std::size_t size() const noexcept { return static_cast<std::size_t>(cursor_ - begin_); }
  [[nodiscard]] bytes_view view() const noexcept { return {begin_, size()}; }

  /// Takes the message out, with no copy if it is large. The writer must not be used afterwards.
  byte_buffer take();

  const code_list* codes = nullptr;  ///< The function pointers that have been written.

 protected:
  ~writer() = default;

  /// Only while nothing is written. The first `skipped` bytes are for the caller to fill.
  void borrow(std::span<std::byte> space, std::size_t skipped) noexcept {
    start_in(space);
    cursor_ += skipped;
    borrowed_ = true;
  }
  /// Starts another message, in what space of its own it still has.
  void clear() noexcept { start_in(heap_.size() != 0 ? std::span(heap_.data(), heap_.size()) : local_); }
  virtual void return_borrowed_space() noexcept {}

  bool borrowed_ = false;

 private:
  void start_in(std::span<std::byte> space) noexcept {
    begin_ = cursor_ = space.data();
    end_ = begin_ + space.size();
  }
  void relocate(std::size_t extra);

  std::byte* begin_;
  std::byte* cursor_;
  std::byte* end_;
  byte_buffer heap_;
  alignas(message_alignment) std::byte local_[256];
};

/// A writer that borrows nothing.
class memory_writer final : public writer {};

/// Reads a message. Every read is checked against its end.
class reader {
 public:
  /// `start` must lie within the message.
  explicit reader(bytes_view message, std::size_t start = 0) noexcept
      : begin_(message.data()), cursor_(begin_ + start), end_(begin_ + message.size()) {}

  [[nodiscard]] std::size_t remaining() const noexcept { return static_cast<std::size_t>(end_ - cursor_); }

  /// Steps over the next `size` bytes and returns where they lie.
  const std::byte* take(std::size_t size) {
    if (size > remaining()) [[unlikely]] {
      throw_corrupt("it ends too early");
    }
    return std::exchange(cursor_, cursor_ + size);
  }

  void get(void* data, std::size_t size) {
    if (size != 0) std::memcpy(data, take(size), size);
  }

  /// Reads a number of elements, and refuses one that the rest of the message is too short for.
  std::size_t get_count(std::size_t least_element_size) {
    std::uint64_t count = 0;
    get(&count, sizeof count);
    if (count > remaining() / least_element_size) throw_corrupt("it counts more elements than it holds");
    return count;
  }

  void align(std::size_t alignment) { take(static_cast<std::size_t>(begin_ - cursor_) % alignment); }

  void expect_end() const {
    if (cursor_ != end_) [[unlikely]] {
      throw_corrupt("it is longer than its values");
    }
  }

 private:
  const std::byte* begin_;
  const std::byte* cursor_;
  const std::byte* end_;
};

}  // namespace ferry::detail
