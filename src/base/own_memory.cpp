#include "base/own_memory.hpp"

#include <fcntl.h>
#include <unistd.h>

namespace ferry::detail {

own_memory::own_memory() noexcept : descriptor_(open("/proc/self/mem", O_RDONLY | O_CLOEXEC)) {}

own_memory::~own_memory() {
  if (is_open()) close(descriptor_);
}

bool own_memory::read(std::uintptr_t address, void* to, std::size_t size) const noexcept {
  return pread(descriptor_, to, size, static_cast<off_t>(address)) == static_cast<ssize_t>(size);
}

}  // namespace ferry::detail
