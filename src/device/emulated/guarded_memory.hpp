#pragma once

#include "base/spin_lock.hpp"
#include "base/system/mapping.hpp"
#include "device/driver.hpp"

#include <cstdint>
#include <map>
#include <mutex>
#include <span>
#include <vector>

namespace ferry::detail {

/// The memory of an emulated GPU. The addresses that a program gets are closed, so that the first touch of each region
/// is a fault. That is how the device learns what a kernel reads and writes, and what is touched outside one. The
/// device itself works through a second mapping, which is always open.
///
/// Needs `in_use`, except where noted.
class guarded_memory {
 public:
  /// Fills what is uninitialised. It is -1 as an integer, and NaN as a floating-point number.
  static constexpr std::byte garbage{0xff};

  /// An allocation, or a piece of a large one.
  struct region {
    enum class access : std::uint8_t { closed, readable, writable };

    std::size_t offset;
    std::size_t size;
    bool is_first;  ///< Of its allocation.
    bool is_scratch = false;
    access state = access::closed;
    std::size_t place = 0;  ///< Once it is writable: among the bytes of all that are, in the order of `written`.
    bool has_uninitialised = false;
  };

  /// Throws `ferry::error` if the address space has no room.
  explicit guarded_memory(std::size_t capacity);

  // These need no lock.
  [[nodiscard]] std::size_t capacity() const noexcept { return capacity_; }
  [[nodiscard]] bool contains(const void* address) const noexcept { return offset_of(address) < guarded_.size(); }
  [[nodiscard]] std::byte* unguarded(const std::byte* address) const noexcept {
    return open_.data() + offset_of(address);
  }

  /// For the handler of a fault, with no lock: opens the region for reading or, the second time, for writing, which
  /// saves its bytes. Returns false if nothing is allocated there.
  bool open(const void* address) noexcept;

  /// Whether every byte is allocated. It needs no lock.
  [[nodiscard]] bool is_backed(std::span<const std::byte> bytes) noexcept;

  /// Null if it is full. A closed page follows each allocation.
  std::byte* allocate(std::size_t size);
  std::byte* allocate(const sparse_layout& layout);

  /// `size` is that of all its addresses.
  void free(std::byte* memory, std::size_t size) noexcept;
  [[nodiscard]] std::size_t room() const noexcept { return capacity_ - allocated_; }

  void zero(std::span<std::byte> memory) noexcept;
  void mark_uninitialised(std::span<std::byte> memory) noexcept;
  void mark_initialised(std::span<std::byte> memory) noexcept;

  /// Closes all regions, and forgets what has been saved.
  void close() noexcept;

  // What has been opened since, in that order.
  [[nodiscard]] std::vector<region*> touched() const;
  [[nodiscard]] std::vector<region*> written() const;

  void make_writable(region& part) noexcept;

  [[nodiscard]] std::span<std::byte> bytes_of(const region& part) const noexcept {
    return {open_.data() + part.offset, part.size};
  }
  /// As they were before it became writable.
  [[nodiscard]] std::span<const std::byte> saved_bytes_of(const region& part) const noexcept {
    return {saved_.data() + part.place, part.size};
  }
  /// One for each byte: whether it is uninitialised.
  [[nodiscard]] std::span<bool> flags_of(const region& part) const noexcept {
    return {flags_.as<bool>() + part.offset, part.size};
  }

  /// Held by a kernel, a copy or an allocation while it runs.
  std::mutex in_use;

 private:
  [[nodiscard]] std::size_t offset_of(const void* address) const noexcept {
    return reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(guarded_.data());
  }
  region* region_at(std::size_t offset) noexcept;
  bool raise_access(region& part) noexcept;
  void protect_all() noexcept;
  template <class Visitor>
  void for_each_region(std::span<std::byte> memory, Visitor visit) noexcept;

  std::size_t capacity_;
  std::size_t allocated_ = 0;
  mapping open_;
  mapping guarded_;
  mapping saved_;
  mapping flags_;
  std::map<std::size_t, std::size_t> gaps_;  ///< From the offset of each free range to its size.

  mutable spin_lock lock_;  ///< For what follows, which the handler uses too.
  std::map<std::size_t, region> regions_;
  std::vector<region*> touched_;  ///< These two have room for all, since the handler cannot allocate.
  std::vector<region*> written_;
  std::size_t saved_size_ = 0;
  std::size_t openings_ = 0;  ///< Since all pages were last protected.
};

}  // namespace ferry::detail
