#pragma once

#include <ferry/detail/memory/resource.hpp>
#include <ferry/detail/message/values.hpp>
#include <ferry/target.hpp>

#include <cstddef>
#include <span>
#include <type_traits>
#include <utility>

namespace ferry {

template <class T>
class buffer;

namespace detail {
struct slice_access;
}

/// Part of a buffer. It does not own the memory: using it after the buffer is gone throws `ferry::error`.
///
/// It fills a `std::span` parameter as a buffer does. It can also be sent or captured as a value, and the receiver can
/// copy to and from it.
template <class T>
class buffer_slice {
 public:
  using value_type = T;

  /// Empty, and on no target.
  buffer_slice() = default;

  /// The number of elements.
  [[nodiscard]] std::size_t size() const noexcept { return region_.size / sizeof(T); }

  /// Where they are.
  [[nodiscard]] ferry::target target() const noexcept { return region_.buffer.owner; }

  /// Throws `ferry::error` unless it lies within this one.
  [[nodiscard]] buffer_slice slice(std::size_t offset, std::size_t count) const {
    if (offset > size() || count > size() - offset) detail::throw_bad_slice(offset, count, size());
    return buffer_slice({region_.buffer, region_.offset + offset * sizeof(T), count * sizeof(T)});
  }

  /// The elements, for code that runs on `target()`. On a GPU they are for kernels, as a span parameter's are.
  ///
  /// It waits for this thread's calls and copies on them, and throws their error if they are poisoned. On any other
  /// target, or once the buffer is gone, it throws `ferry::error`.
  [[nodiscard]] std::span<T> local() const { return {reinterpret_cast<T*>(detail::local_address(region_)), size()}; }

 private:
  friend struct detail::slice_access;

  explicit buffer_slice(const detail::region& region) noexcept : region_(region) {}

  detail::region region_;
};

namespace detail {

struct slice_access {
  template <class T>
  static const region& region_of(const buffer_slice<T>& slice) noexcept {
    return slice.region_;
  }
  template <class T>
  static buffer_slice<T> make(const region& where) noexcept {
    return buffer_slice<T>(where);
  }
};

template <class T>
inline constexpr bool is_buffer_or_slice = false;
template <class T>
inline constexpr bool is_buffer_or_slice<buffer<T>> = true;
template <class T>
inline constexpr bool is_buffer_or_slice<buffer_slice<T>> = true;

template <class T>
concept remote_range = is_buffer_or_slice<std::remove_cvref_t<T>>;

template <remote_range Range>
region region_of(const Range& range) noexcept {
  return slice_access::region_of<typename Range::value_type>(range);
}

template <class T>
struct codec<buffer_slice<T>, form::opaque> {
  static void write(writer& out, const buffer_slice<T>& slice) {
    const region where = region_of(slice);
    out.keep_alive(where.buffer);
    write_value(out, where);
  }
  static buffer_slice<T> read(reader& in) { return slice_access::make<T>(read_value<region>(in)); }
};

template <class T>
struct codec<buffer<T>, form::opaque> {
  static_assert(never<T>,
                "ferry: a buffer stays with its owner. Take a std::span parameter to use it where it lives, or a "
                "ferry::buffer_slice to copy to and from it.");

  static void write(writer& out, const buffer<T>& value);
  static buffer<T> read(reader& in);
};

}  // namespace detail

/// Zeroed memory on a target, freed with this handle. Move-only. Like a pointer, a const handle still allows writes.
///
/// It fills a `std::span<T>` or `std::span<const T>` parameter of a call on that target, with no copy. The memory
/// outlives the calls and copies in flight that use it, and the handle may outlive the runtime.
template <class T>
class buffer {
  static_assert(detail::layout_of<T>().address_free && !std::is_const_v<T>,
                "ferry: a buffer's elements are copied as bytes, so they must be non-const, trivially copyable and "
                "hold no address. Use a plain struct of numbers, or specialise ferry::send_as_bytes.");
  static_assert(alignof(T) <= detail::max_buffer_alignment,
                "ferry: a buffer's elements can be aligned to at most 4096 bytes.");

 public:
  using value_type = T;

  /// Empty, and on no target.
  buffer() = default;

  /// Waits for the target, though not for a call that it is running. Throws `ferry::error` if it lacks the memory.
  buffer(ferry::target where, std::size_t count)
      : whole_(detail::slice_access::make<T>(
            {detail::allocate_buffer(where, count, sizeof(T), alignof(T), detail::layout_of<T>().isa_dependent), 0,
             count * sizeof(T)})) {}

  buffer(buffer&& other) noexcept : whole_(std::exchange(other.whole_, {})) {}
  buffer& operator=(buffer&& other) noexcept {
    buffer taken(std::move(other));
    std::swap(whole_, taken.whole_);
    return *this;
  }
  ~buffer() { detail::release_resource(detail::region_of(whole_).buffer); }

  /// The number of elements.
  [[nodiscard]] std::size_t size() const noexcept { return whole_.size(); }

  /// Where they are.
  [[nodiscard]] ferry::target target() const noexcept { return whole_.target(); }

  /// Throws `ferry::error` unless it lies within the buffer.
  [[nodiscard]] buffer_slice<T> slice(std::size_t offset, std::size_t count) const {
    return whole_.slice(offset, count);
  }

  /// The elements, for code that runs on `target()`: see `buffer_slice::local`.
  [[nodiscard]] std::span<T> local() const { return whole_.local(); }

  /// The whole buffer as a slice.
  operator buffer_slice<T>() const noexcept { return whole_; }

 private:
  buffer_slice<T> whole_;
};

}  // namespace ferry
