#include "message/symbols.hpp"

#include "base/text.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <vector>

namespace ferry::detail {
namespace {

class elf_file {
 public:
  explicit elf_file(const char* path) : file_(open(path, O_RDONLY | O_CLOEXEC)) {}
  elf_file(const elf_file&) = delete;
  elf_file& operator=(const elf_file&) = delete;
  ~elf_file() {
    if (file_ >= 0) close(file_);
  }

  /// Fewer than `count` if the file ends first.
  template <class Record>
  [[nodiscard]] std::vector<Record> records(std::size_t offset, std::size_t count) const {
    std::vector<Record> found(count);
    const ssize_t size = pread(file_, found.data(), count * sizeof(Record), static_cast<off_t>(offset));
    found.resize(static_cast<std::size_t>(std::max<ssize_t>(size, 0)) / sizeof(Record));
    return found;
  }

 private:
  int file_;
};

std::string name_in_table(const elf_file& file, const ElfW(Shdr) & table, const ElfW(Shdr) & strings,
                          std::uintptr_t offset) {
  constexpr std::size_t batch = 2048;
  constexpr std::size_t longest_name = 4096;
  const std::size_t count = table.sh_size / sizeof(ElfW(Sym));
  for (std::size_t first = 0; first < count; first += batch) {
    const auto symbols =
        file.records<ElfW(Sym)>(table.sh_offset + first * sizeof(ElfW(Sym)), std::min(batch, count - first));
    if (symbols.empty()) break;
    for (const ElfW(Sym) & symbol : symbols) {
      if (symbol.st_value != offset || ELF64_ST_TYPE(symbol.st_info) != STT_FUNC) continue;
      std::vector<char> name = file.records<char>(strings.sh_offset + symbol.st_name, longest_name);
      name.push_back('\0');
      return name.data();
    }
  }
  return {};
}

std::string name_on_disk(const link_map& module, const void* address) {
  const elf_file file(module.l_name[0] != '\0' ? module.l_name : "/proc/self/exe");
  const auto header = file.records<ElfW(Ehdr)>(0, 1);
  if (header.empty()) return {};
  const auto sections = file.records<ElfW(Shdr)>(header[0].e_shoff, header[0].e_shnum);
  for (const ElfW(Shdr) & section : sections) {
    if (section.sh_type != SHT_SYMTAB || section.sh_link >= sections.size()) continue;
    const std::uintptr_t offset = reinterpret_cast<std::uintptr_t>(address) - module.l_addr;
    return name_in_table(file, section, sections[section.sh_link], offset);
  }
  return {};
}

}  // namespace

std::string function_name_at(const void* address) {
  Dl_info info{};
  void* module = nullptr;
  if (dladdr1(address, &info, &module, RTLD_DL_LINKMAP) == 0) return {};
  const bool is_exported = info.dli_sname != nullptr && info.dli_saddr == address;
  const std::string name = is_exported ? info.dli_sname : name_on_disk(*static_cast<link_map*>(module), address);
  return name.starts_with("_Z") ? demangle(name.c_str()) : name;
}

}  // namespace ferry::detail
