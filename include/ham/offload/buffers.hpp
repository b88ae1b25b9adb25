// Memory on a node. Copies keep their order with this thread's calls to that node. Counts are in elements.
#pragma once

#include <ferry/future.hpp>
#include <ferry/send_as_bytes.hpp>
#include <ham/offload/future.hpp>
#include <ham/offload/nodes.hpp>

#include <cassert>
#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace ham {
namespace detail {

inline constexpr node_t no_node = -1;

struct remote_address {
  std::uintptr_t address = 0;
  node_t node = no_node;
  node_t allocator = no_node;  ///< The node that called `allocate` for it, if one did.
};

struct elements {
  std::size_t count;
  std::size_t size;
};

remote_address allocate_bytes(node_t node, elements wanted);
void free_bytes(remote_address start);
ferry::future<void> put_bytes(const void* from, remote_address to, elements copied);
ferry::future<void> get_bytes(remote_address from, void* to, elements copied);
void copy_bytes(remote_address from, remote_address to, elements copied);

struct pointer_access;

}  // namespace detail

namespace net {

/// An address on a node, which owns nothing. It can be an argument or a result.
template <class T>
class buffer_ptr {
 public:
  /// Null, and on no node.
  buffer_ptr() = default;

  /// Any memory of that node.
  buffer_ptr(T* address, node_t node) noexcept : address_(address), node_(node) {}

  /// The address, which only its node can use.
  [[nodiscard]] T* get() const noexcept { return address_; }

  /// The node that has the memory.
  [[nodiscard]] node_t node() const noexcept { return node_; }

  /// Only for its node.
  T& operator[](std::size_t i) const noexcept {
    assert(node_ == offload::this_node());
    return address_[i];
  }

  /// A later element.
  buffer_ptr operator+(std::size_t offset) const noexcept {
    buffer_ptr later = *this;
    later.address_ += offset;
    return later;
  }

 private:
  friend struct detail::pointer_access;

  T* address_ = nullptr;
  node_t node_ = detail::no_node;
  node_t allocator_ = detail::no_node;
};

}  // namespace net

namespace detail {

struct pointer_access {
  template <class T>
  static remote_address untyped(net::buffer_ptr<T> pointer) noexcept {
    return {reinterpret_cast<std::uintptr_t>(pointer.address_), pointer.node_, pointer.allocator_};
  }

  template <class T>
  static net::buffer_ptr<T> typed(remote_address place) noexcept {
    net::buffer_ptr<T> pointer(reinterpret_cast<T*>(place.address), place.node);  // NOLINT(performance-no-int-to-ptr)
    pointer.allocator_ = place.allocator;
    return pointer;
  }
};

}  // namespace detail

namespace offload {

using net::buffer_ptr;

/// Zeroed memory, aligned to 64 bytes. No constructor runs. Throws `ferry::error` if the node lacks it.
template <class T>
buffer_ptr<T> allocate(node_t node, std::size_t count) {
  return detail::pointer_access::typed<T>(detail::allocate_bytes(node, {count, sizeof(T)}));
}

/// Frees it after the calls so far. Throws `ferry::error` unless this node's `allocate` returned it, and it is live.
template <class T>
void free(buffer_ptr<T> start) {
  detail::free_bytes(detail::pointer_access::untyped(start));
}

/// Copies to a node. Leave `from` alone until the future is ready.
template <class T>
future<void> put(const T* from, buffer_ptr<T> to, std::size_t count) {
  return detail::future_access::make<void>(
      detail::put_bytes(from, detail::pointer_access::untyped(to), {count, sizeof(T)}));
}

/// The same, and returns when it is done.
template <class T>
void put_sync(const T* from, buffer_ptr<T> to, std::size_t count) {
  offload::put(from, to, count).get();
}

/// Copies from a node. Leave `to` alone until the future is ready.
template <class T>
future<void> get(buffer_ptr<T> from, T* to, std::size_t count) {
  return detail::future_access::make<void>(
      detail::get_bytes(detail::pointer_access::untyped(from), to, {count, sizeof(T)}));
}

/// The same, and returns when it is done.
template <class T>
void get_sync(buffer_ptr<T> from, T* to, std::size_t count) {
  offload::get(from, to, count).get();
}

/// Copies between nodes, and returns when it is done.
template <class T>
void copy_sync(buffer_ptr<T> from, buffer_ptr<T> to, std::size_t count) {
  detail::copy_bytes(detail::pointer_access::untyped(from), detail::pointer_access::untyped(to), {count, sizeof(T)});
}

}  // namespace offload
}  // namespace ham

/// So that ferry's own calls take one too.
template <class T>
inline constexpr bool ferry::send_as_bytes<ham::net::buffer_ptr<T>> = true;
