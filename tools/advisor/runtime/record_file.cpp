#include "record_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <system_error>

namespace advisor {
namespace {

constexpr std::size_t reserved_size = std::size_t{1} << 32U;
constexpr std::size_t growth = std::size_t{1} << 18U;

}  // namespace

record_file::record_file(const std::string& folder) : path_(folder + "/XXXXXX" + record_file_extension) {
  const int descriptor = mkostemps(path_.data(), static_cast<int>(std::strlen(record_file_extension)), O_CLOEXEC);
  if (descriptor < 0) throw std::system_error(errno, std::generic_category(), "cannot make a file in " + folder);
  close(descriptor);
  mapping_ = mmap(nullptr, reserved_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (mapping_ == MAP_FAILED || !grow_to(growth)) {
    throw std::system_error(errno, std::generic_category(), "cannot map " + path_);
  }
  header().size = used_;
}

/// It opens the file anew each time, since programs close descriptors that they do not know.
bool record_file::grow_to(std::size_t size) {
  const int descriptor = open(path_.c_str(), O_RDWR | O_CLOEXEC);
  if (descriptor < 0) return false;
  const auto end = static_cast<off_t>(file_size_);
  const std::size_t more = size - file_size_;
  errno = posix_fallocate(descriptor, end, static_cast<off_t>(more));
  const bool has_grown = errno == 0 && mmap(static_cast<char*>(mapping_) + end, more, PROT_READ | PROT_WRITE,
                                            MAP_SHARED | MAP_FIXED, descriptor, end) != MAP_FAILED;
  close(descriptor);
  if (has_grown) file_size_ = size;
  return has_grown;
}

void* record_file::append(record_kind kind, std::size_t size) {
  size = (size + 7) / 8 * 8;
  const std::size_t end = used_ + sizeof(record_header) + size;
  if (end > reserved_size) std::abort();
  if (end > file_size_ && header().is_full == 0) {
    const int programs_error = errno;
    if (is_disowned_ || !grow_to((end / growth + 1) * growth)) header().is_full = 1;
    errno = programs_error;
  }
  auto* const record = reinterpret_cast<record_header*>(static_cast<char*>(mapping_) + used_);
  *record = {kind, static_cast<std::uint32_t>(size)};
  used_ = end;
  if (header().is_full == 0) header().size = end;
  return record + 1;
}

void record_file::disown() {
  is_disowned_ = true;
  void* const copy = mmap(nullptr, file_size_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (copy == MAP_FAILED) std::abort();
  std::memcpy(copy, mapping_, file_size_);
  // UCX replaces the C library's mremap with one that drops the address.
  syscall(SYS_mremap, copy, file_size_, file_size_, long{MREMAP_MAYMOVE | MREMAP_FIXED}, mapping_);
}

}  // namespace advisor
