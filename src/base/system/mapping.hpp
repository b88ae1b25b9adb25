#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <memory>

namespace ferry::detail {

/// Owns memory from `mmap`.
class mapping {
 public:
  mapping() = default;
  /// Empty if `start` is `MAP_FAILED`.
  mapping(void* start, std::size_t size) noexcept {
    if (start != MAP_FAILED) data_ = {static_cast<std::byte*>(start), unmapper{size}};
  }

  [[nodiscard]] std::byte* data() const noexcept { return data_.get(); }
  [[nodiscard]] std::size_t size() const noexcept { return data_.get_deleter().size; }

  /// Shared memory starts zeroed, which is the initial state of every structure kept in it.
  template <class T>
  [[nodiscard]] T* as() const noexcept {
    return reinterpret_cast<T*>(data());
  }

 private:
  struct unmapper {
    void operator()(std::byte* start) const noexcept { munmap(start, size); }

    std::size_t size;
  };

  std::unique_ptr<std::byte, unmapper> data_{nullptr, unmapper{0}};
};

}  // namespace ferry::detail
