#pragma once

#include <cstddef>
#include <cstdint>

namespace ferry::detail {

/// Reads this process's memory through the kernel, so that an address which is not mapped is no crash.
class own_memory {
 public:
  own_memory() noexcept;
  own_memory(const own_memory&) = delete;
  own_memory& operator=(const own_memory&) = delete;
  ~own_memory();

  /// False where /proc does not allow it.
  [[nodiscard]] bool is_open() const noexcept { return descriptor_ >= 0; }

  /// Returns whether it could read all of it.
  bool read(std::uintptr_t address, void* to, std::size_t size) const noexcept;

 private:
  int descriptor_;
};

}  // namespace ferry::detail
