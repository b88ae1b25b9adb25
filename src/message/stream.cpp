#include <ferry/detail/message/codec.hpp>
#include <ferry/detail/message/hidden_addresses.hpp>
#include <ferry/detail/message/slicing.hpp>
#include <ferry/detail/message/stream.hpp>
#include <ferry/detail/message/wrapper_codecs.hpp>

#include "base/bits.hpp"
#include "base/system/own_memory.hpp"
#include "base/text.hpp"
#include "base/thread_context.hpp"

#include <algorithm>
#include <limits>

namespace ferry::detail {
namespace {

#if defined(__x86_64__)
using binary128 = __float128;
#else
using binary128 = long double;
static_assert(std::numeric_limits<binary128>::digits == 113);
#endif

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

void throw_sliced(const std::type_info& whole, const std::type_info& base) {
  const std::string name = demangle(whole.name());
  throw make_error("a ", name, " is sent through a reference to its base ", demangle(base.name()),
                   ", and only that base would arrive. Declare the parameter, result or callable as ", name,
                   ", or send a std::variant of the concrete types");
}

void throw_changed_state(const std::type_info& callable) {
  throw make_error("the function of a map, ", demangle(callable.name()),
                   ", has changed a mutable member of its own, but each batch of inputs starts from a fresh copy. "
                   "Make that member a local variable, and seed a random generator from the input");
}

void throw_hidden_address(const std::type_info& type) {
  throw make_error(demangle(type.name()),
                   " holds a pointer in an array, an address that means nothing in another process. Hold the values "
                   "instead, or pass them as an argument");
}

void check_words_for_addresses(const void* object, std::size_t size, const std::type_info& type) {
  for (std::size_t offset = 0; offset + sizeof(std::uintptr_t) <= size; offset += sizeof(std::uintptr_t)) {
    if (!is_mapped_address(from_bytes<std::uintptr_t>(static_cast<const std::byte*>(object) + offset))) continue;
    throw make_error(demangle(type.name()), " holds an address at byte ", offset,
                     ", which means nothing in another process. Hold values instead of pointers, or pass them as an "
                     "argument. If it has no pointer, initialise all of its arrays");
  }
}

void check_stack_room() {
  constexpr std::size_t room_to_throw = std::size_t{32} << 10U;
  if (stack_room() >= room_to_throw) return;
  throw make_error(
      "a value is nested too deeply for the stack. Flatten it, or raise options::stack_size and ulimit -s");
}

void codec<long double>::write(writer& out, long double value) {
  const auto wide = static_cast<binary128>(value);
  out.put(&wide, sizeof wide);
}

long double codec<long double>::read(reader& in) {
  binary128 wide = 0;
  in.get(&wide, sizeof wide);
  return static_cast<long double>(wide);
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
