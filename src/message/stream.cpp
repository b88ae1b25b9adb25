#include <ferry/detail/message/stream.hpp>
#include <ferry/detail/message/wrapper_codecs.hpp>

#include "base/bits.hpp"
#include "base/text.hpp"
#include "base/thread_context.hpp"

#include <sys/mman.h>

#include <algorithm>

namespace ferry::detail {
namespace {

/// Filling fresh small pages costs several times as much as the copy that fills them.
void prefer_huge_pages(std::byte* data, std::size_t size) noexcept {
  constexpr std::size_t huge_page = std::size_t{2} << 20U;
  if (size < 2 * huge_page) return;
  const auto address = reinterpret_cast<std::uintptr_t>(data);
  const std::size_t skipped = round_up(address, huge_page) - address;
  madvise(data + skipped, (size - skipped) / huge_page * huge_page, MADV_HUGEPAGE);
}

}  // namespace

void throw_corrupt(const char* what_is_wrong) {
  throw make_error(
      "a message is corrupt: ", what_is_wrong,
      ". Check that both sides define its types alike, and that serialize lists the same fields each time");
}

void throw_valueless_variant() { throw make_error("a variant that is valueless by exception cannot be sent"); }

void check_stack_room() {
  constexpr std::size_t room_to_throw = std::size_t{32} << 10U;
  if (stack_room() >= room_to_throw) return;
  throw make_error(
      "a value is nested too deeply for the stack. Flatten it, or raise options::stack_size and ulimit -s");
}

void byte_buffer::assign(bytes_view content) {
  resize(content.size());
  if (!content.empty()) std::memcpy(data_, content.data(), content.size());
}

void byte_buffer::reallocate(std::size_t capacity) {
  capacity = std::max(capacity, least_capacity);
  void* grown = std::realloc(data_, capacity);
  if (grown == nullptr)
    throw make_error("no memory for a message of ", describe_bytes(capacity),
                     ". Send the data in parts, or keep it in a buffer");
  data_ = static_cast<std::byte*>(grown);
  capacity_ = capacity;
  prefer_huge_pages(data_, capacity_);
}

void writer::relocate(std::size_t extra) {
  const std::size_t used = size();
  const std::size_t needed = used + extra;
  std::span<std::byte> space = local_;
  if (needed > space.size()) {
    const bool was_on_heap = begin_ == heap_.data();
    // The margin lets small arguments follow a large one without moving it again.
    heap_.resize(std::max(2 * used, needed + needed / 16 + sizeof local_));
    space = {heap_.data(), heap_.size()};
    if (was_on_heap) begin_ = heap_.data();
  }
  if (begin_ != space.data()) std::memcpy(space.data(), begin_, used);
  start_in(space);
  cursor_ += used;
  if (std::exchange(borrowed_, false)) return_borrowed_space();
}

byte_buffer writer::take() {
  if (begin_ != heap_.data()) return byte_buffer(view());
  heap_.resize(size());
  return std::move(heap_);
}

}  // namespace ferry::detail
