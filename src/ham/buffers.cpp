// What `allocate` returns is a ferry::buffer of the node that called it, and is copied as one. Any other memory is
// read and written by calls.
#include <ferry/call.hpp>
#include <ferry/copy.hpp>
#include <ferry/fn.hpp>
#include <ham/offload/buffers.hpp>

#include <algorithm>
#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace ham::detail {

// These run on the node that has the memory. They have names, so that another binary finds them.

std::uintptr_t address_of(std::span<const std::byte> bytes) { return reinterpret_cast<std::uintptr_t>(bytes.data()); }

void touch(std::span<std::byte> /*bytes*/) {}

void write_at(std::uintptr_t address, std::span<const std::byte> bytes) {
  std::ranges::copy(bytes, reinterpret_cast<std::byte*>(address));  // NOLINT(performance-no-int-to-ptr)
}

std::vector<std::byte> read_at(std::uintptr_t address, std::size_t size) {
  const auto* const first = reinterpret_cast<const std::byte*>(address);  // NOLINT(performance-no-int-to-ptr)
  return {first, first + size};
}

namespace {

using slice = ferry::buffer_slice<std::byte>;

/// The buffers that this process has allocated. Thread-safe.
class allocation_table {
 public:
  void add(remote_address start, ferry::buffer<std::byte> buffer) {
    const std::lock_guard lock(mutex_);
    buffers_.insert_or_assign({start.node, start.address}, std::move(buffer));
  }

  /// Empty if none starts there.
  ferry::buffer<std::byte> take(remote_address start) {
    const std::lock_guard lock(mutex_);
    auto entry = buffers_.extract({start.node, start.address});
    return entry ? std::move(entry.mapped()) : ferry::buffer<std::byte>();
  }

  /// From `place` to the end of the buffer that holds it.
  std::optional<slice> rest_from(remote_address place) {
    const std::lock_guard lock(mutex_);
    const auto next = buffers_.upper_bound({place.node, place.address});
    if (next == buffers_.begin()) return std::nullopt;
    const auto& [start, buffer] = *std::prev(next);
    const std::size_t offset = place.address - start.second;
    if (start.first != place.node || offset >= buffer.size()) return std::nullopt;
    return buffer.slice(offset, buffer.size() - offset);
  }

 private:
  std::mutex mutex_;
  std::map<std::pair<node_t, std::uintptr_t>, ferry::buffer<std::byte>> buffers_;
};

allocation_table& allocations() {
  static allocation_table table;
  return table;
}

std::size_t size_of(elements some) {
  std::size_t bytes = 0;
  if (!__builtin_mul_overflow(some.count, some.size, &bytes)) return bytes;
  throw ferry::error("ferry: no memory holds " + std::to_string(some.count) + " elements. Is the count negative?");
}

/// The slice that a copy touches, or none if it must go by a call.
std::optional<slice> slice_at(remote_address place, elements copied) {
  const std::size_t size = size_of(copied);
  if (size == 0) return std::nullopt;
  const std::optional<slice> rest = allocations().rest_from(place);
  if (!rest && place.allocator == offload::this_node()) {
    throw ferry::error("ferry: this buffer_ptr has been freed, or lies past its end. Copy only within a live buffer");
  }
  if (!rest) return std::nullopt;
  if (size > rest->size()) {
    throw ferry::error("ferry: a copy of " + std::to_string(copied.count) +
                       " elements overruns its buffer, which has " + std::to_string(rest->size() / copied.size) +
                       " from there. Counts are in elements, not bytes");
  }
  return rest->slice(0, size);
}

/// Calls reach a buffer by its address, which ferry cannot see. This stands in for them: it keeps its order both with
/// the node's other calls and with the copies of that slice.
void order_with_calls(const slice& part) { ferry::post(part.target(), ferry::fn<touch>, part); }

template <class From, class To>
ferry::future<void> copy_in_order(const slice& part, const From& from, const To& to) {
  order_with_calls(part);
  ferry::future<void> copied = ferry::copy_async(from, to);
  order_with_calls(part);
  return copied;
}

}  // namespace

remote_address allocate_bytes(node_t node, elements wanted) {
  // At least one byte, so that each has an address of its own.
  ferry::buffer<std::byte> buffer(target_of(node), std::max<std::size_t>(size_of(wanted), 1));
  const remote_address start{ferry::call(buffer.target(), ferry::fn<address_of>, buffer), node, offload::this_node()};
  allocations().add(start, std::move(buffer));
  return start;
}

void free_bytes(remote_address start) {
  const ferry::buffer<std::byte> buffer = allocations().take(start);
  if (buffer.size() == 0) {
    throw ferry::error("ferry: cannot free this buffer_ptr. Free what allocate returned, once, on the node that asked");
  }
  ferry::call(buffer.target(), ferry::fn<touch>, buffer);
}

ferry::future<void> put_bytes(const void* from, remote_address to, elements copied) {
  const std::span source(static_cast<const std::byte*>(from), size_of(copied));
  if (const std::optional<slice> part = slice_at(to, copied)) return copy_in_order(*part, source, *part);
  return ferry::async(target_of(to.node), ferry::fn<write_at>, to.address, source);
}

ferry::future<void> get_bytes(remote_address from, void* to, elements copied) {
  const std::span destination(static_cast<std::byte*>(to), size_of(copied));
  if (const std::optional<slice> part = slice_at(from, copied)) return copy_in_order(*part, *part, destination);
  return ferry::async(target_of(from.node), ferry::fn<read_at>, from.address, destination.size())
      .then([destination](const std::vector<std::byte>& bytes) { std::ranges::copy(bytes, destination.begin()); });
}

void copy_bytes(remote_address from, remote_address to, elements copied) {
  const std::optional<slice> source = slice_at(from, copied);
  const std::optional<slice> destination = slice_at(to, copied);
  if (source && destination) {
    order_with_calls(*source);
    order_with_calls(*destination);
    ferry::copy(*source, *destination);
  } else {
    std::vector<std::byte> bytes(size_of(copied));
    get_bytes(from, bytes.data(), copied).get();
    put_bytes(bytes.data(), to, copied).get();
  }
}

}  // namespace ham::detail
