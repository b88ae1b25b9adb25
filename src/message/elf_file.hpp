#pragma once

#include "base/system/mapping.hpp"

#include <elf.h>

#include <span>
#include <string>

namespace ferry::detail {

/// A binary on disk, mapped for its tables. What cannot be read, or does not lie within the file, is empty.
class elf_file {
 public:
  /// An empty path is the program's, as in the loader's list.
  explicit elf_file(const std::string& path);

  [[nodiscard]] const Elf64_Ehdr& header() const noexcept { return header_; }
  [[nodiscard]] std::span<const Elf64_Phdr> segments() const noexcept {
    return records<Elf64_Phdr>(header_.e_phoff, header_.e_phnum);
  }
  [[nodiscard]] std::span<const Elf64_Shdr> sections() const noexcept {
    return records<Elf64_Shdr>(header_.e_shoff, header_.e_shnum);
  }

  template <class Record>
  [[nodiscard]] std::span<const Record> content(std::size_t section) const noexcept {
    const std::span<const Elf64_Shdr> all = sections();
    if (section >= all.size()) return {};
    return records<Record>(all[section].sh_offset, all[section].sh_size / sizeof(Record));
  }

 private:
  template <class Record>
  [[nodiscard]] std::span<const Record> records(std::size_t offset, std::size_t count) const noexcept {
    const bool fits = offset <= bytes_.size() && count <= (bytes_.size() - offset) / sizeof(Record);
    if (!fits || offset % alignof(Record) != 0) return {};
    return {reinterpret_cast<const Record*>(bytes_.data() + offset), count};
  }

  mapping bytes_;
  Elf64_Ehdr header_{};
};

/// From the content of a string table. Empty if it is not in there.
const char* string_at(std::span<const char> strings, std::size_t offset) noexcept;

/// The name of the function at `address`, for messages. Empty if its binary is stripped.
/// It reads the binary's symbol table from disk, so keep it off fast paths.
std::string function_name_at(const void* address);

}  // namespace ferry::detail
