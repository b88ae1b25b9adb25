#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstddef>
#include <cstdint>

namespace ferry::detail {

/// A program's ordinary numbers are as low as the addresses below 4 GiB, so those do not count.
inline bool is_mapped_address(std::uintptr_t word) noexcept {
  if (word >> 32U == 0 || word >> 48U != 0) return false;
  const auto page = static_cast<std::uintptr_t>(sysconf(_SC_PAGESIZE));
  unsigned char is_resident = 0;
  void* const start = reinterpret_cast<void*>(word / page * page);  // NOLINT(performance-no-int-to-ptr)
  return mincore(start, 1, &is_resident) == 0;
}

/// Reads this process's memory through the kernel, so that an address which is not mapped is no crash.
class own_memory {
 public:
  own_memory() noexcept : descriptor_(open("/proc/self/mem", O_RDONLY | O_CLOEXEC)) {}
  own_memory(const own_memory&) = delete;
  own_memory& operator=(const own_memory&) = delete;
  ~own_memory() {
    if (is_open()) close(descriptor_);
  }

  /// False where /proc does not allow it.
  [[nodiscard]] bool is_open() const noexcept { return descriptor_ >= 0; }

  /// Returns whether it could read all of it.
  bool read(std::uintptr_t address, void* to, std::size_t size) const noexcept {
    return pread(descriptor_, to, size, static_cast<off_t>(address)) == static_cast<ssize_t>(size);
  }

 private:
  int descriptor_;
};

}  // namespace ferry::detail
