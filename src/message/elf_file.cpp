#include "message/elf_file.hpp"

#include "base/text.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdint>

namespace ferry::detail {
namespace {

std::string name_on_disk(const link_map& module, const void* address) {
  const elf_file file(module.l_name);
  const std::span<const Elf64_Shdr> sections = file.sections();
  const std::uintptr_t offset = reinterpret_cast<std::uintptr_t>(address) - module.l_addr;
  for (std::size_t section = 0; section < sections.size(); ++section) {
    if (sections[section].sh_type != SHT_SYMTAB) continue;
    for (const Elf64_Sym& symbol : file.content<Elf64_Sym>(section)) {
      if (symbol.st_value != offset || ELF64_ST_TYPE(symbol.st_info) != STT_FUNC) continue;
      return string_at(file.content<char>(sections[section].sh_link), symbol.st_name);
    }
  }
  return {};
}

}  // namespace

elf_file::elf_file(const std::string& path) {
  const int file = open(path.empty() ? "/proc/self/exe" : path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return;
  struct stat status{};
  const auto size = static_cast<std::size_t>(fstat(file, &status) == 0 ? status.st_size : 0);
  bytes_ = {mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file, 0), size};
  close(file);
  if (const auto first = records<Elf64_Ehdr>(0, 1); !first.empty()) header_ = first.front();
}

const char* string_at(std::span<const char> strings, std::size_t offset) noexcept {
  return offset < strings.size() && strings.back() == '\0' ? strings.data() + offset : "";
}

std::string function_name_at(const void* address) {
  Dl_info info{};
  void* module = nullptr;
  if (dladdr1(address, &info, &module, RTLD_DL_LINKMAP) == 0) return {};
  const bool is_exported = info.dli_sname != nullptr && info.dli_saddr == address;
  const std::string name = is_exported ? info.dli_sname : name_on_disk(*static_cast<link_map*>(module), address);
  return name.starts_with("_Z") ? demangle(name.c_str()) : name;
}

}  // namespace ferry::detail
