#include "message/elf_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

namespace ferry::detail {

elf_file::elf_file(const std::string& path) {
  const int file = open(path.empty() ? "/proc/self/exe" : path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return;
  struct stat status{};
  const auto size = static_cast<std::size_t>(fstat(file, &status) == 0 ? status.st_size : 0);
  void* const start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file, 0);
  close(file);
  if (start != MAP_FAILED) bytes_ = {static_cast<char*>(start), size};
  if (const auto first = records<Elf64_Ehdr>(0, 1); !first.empty()) header_ = first.front();
}

elf_file::~elf_file() {
  if (!bytes_.empty()) munmap(bytes_.data(), bytes_.size());
}

const char* string_at(std::span<const char> strings, std::size_t offset) noexcept {
  return offset < strings.size() && strings.back() == '\0' ? strings.data() + offset : "";
}

}  // namespace ferry::detail
