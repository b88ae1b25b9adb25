#include "message/globals/program_image.hpp"

#include "base/shared_library.hpp"
#include "base/text.hpp"
#include "message/elf_file.hpp"
#include "message/globals/fingerprint.hpp"
#include "message/symbol_names.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <deque>
#include <span>
#include <string>
#include <unordered_map>
#include <unordered_set>

namespace ferry::detail {
namespace {

/// What such a library keeps in its variables is its own concern, wherever it is installed.
bool is_system_library(std::string_view path) {
  constexpr std::array folders{"/lib/", "/lib64/", "/usr/lib/", "/usr/lib64/"};
  constexpr std::array names{"ld-",      "linux-",   "libc.",     "libm.",    "libpthread",  "libstdc++",  "libc++",
                             "libgcc",   "libgomp",  "libomp",    "libiomp",  "libgfortran", "libasan",    "libtsan",
                             "libubsan", "libferry", "libmpi",    "libopen",  "libpmi",      "libuc",      "libfabric",
                             "libhwloc", "libhdf5",  "libnetcdf", "libcuda",  "libOpenCL",   "libblas",    "liblapack",
                             "libmkl",   "libfftw",  "libtbb",    "libgtest", "libjemalloc", "libtcmalloc"};
  return starts_with_any(path, folders) || starts_with_any(base_name(path), names);
}

}  // namespace

struct address_range {
  [[nodiscard]] bool holds(std::uintptr_t address) const noexcept { return address - start < size; }

  std::uintptr_t start = 0;
  std::size_t size = 0;
};

static bool any_holds(const std::vector<address_range>& ranges, std::uintptr_t address) noexcept {
  return std::ranges::any_of(ranges, [address](const address_range& each) { return each.holds(address); });
}

class program_image::binary {
 public:
  explicit binary(const loaded_binary& loaded) : file_(loaded.path), base_(loaded.base) {
    const std::span<const Elf64_Phdr> segments = file_.segments();
    if (!std::ranges::equal(std::as_bytes(segments), std::as_bytes(loaded.segments))) return;  // It is another file.
    sections_ = file_.sections();
    is_fixed = file_.header().e_type == ET_EXEC;
    for (const Elf64_Phdr& segment : segments) {
      if (segment.p_type != PT_LOAD) continue;
      if (extent.size == 0) extent.start = base_ + segment.p_vaddr;
      extent.size = base_ + segment.p_vaddr + segment.p_memsz - extent.start;
    }
    const std::span<const char> section_names = file_.content<char>(file_.header().e_shstrndx);
    for (std::size_t i = 0; i < sections_.size(); ++i) read_section(i, string_at(section_names, sections_[i].sh_name));
  }

  [[nodiscard]] bool has_symbols() const noexcept { return !table_.empty(); }

  /// `defined_elsewhere` names the variables of the libraries that have been read.
  void find_variables(const std::unordered_set<std::string_view>& defined_elsewhere) {
    std::unordered_map<std::string_view, std::uintptr_t> guards;
    for (const Elf64_Sym& entry : table_) {
      if (ELF64_ST_TYPE(entry.st_info) != STT_OBJECT || !is_loaded(entry) || !is_writable_[entry.st_shndx]) continue;
      const program_symbol symbol = as_symbol(entry, program_symbol::kind::variable);
      const std::string_view name = symbol.name;
      if (name.starts_with("_ZGVZ")) guards.emplace(name.substr(4), symbol.address);
      const bool is_foreign = copies_.contains(symbol.address) && !defined_elsewhere.contains(name);
      if (is_foreign || name.starts_with("_ZT") || owner_of_symbol(name) != symbol_owner::user) continue;
      if (variable_addresses_.insert(symbol.address).second) variables.push_back(symbol);
    }
    for (program_symbol& variable : variables) {
      const std::string_view name = variable.name;
      const auto found = name.starts_with("_ZZ") ? guards.find(name.substr(2)) : guards.end();
      if (found != guards.end()) variable.guard = found->second;
    }
  }

  /// By address.
  const std::vector<program_symbol>& symbols() {
    if (!sorted_.empty()) return sorted_;
    sorted_ = variables;
    for (const Elf64_Sym& entry : table_) {
      const int type = ELF64_ST_TYPE(entry.st_info);
      if (!is_loaded(entry)) continue;
      if (type == STT_FUNC) sorted_.push_back(as_symbol(entry, program_symbol::kind::function));
      if (type != STT_OBJECT || variable_addresses_.contains(base_ + entry.st_value)) continue;
      const bool is_constant = !is_writable_[entry.st_shndx];
      sorted_.push_back(as_symbol(entry, is_constant ? program_symbol::kind::constant : program_symbol::kind::other));
    }
    // Of several names for one function, a reserved one counts: it shows that `malloc` is not the user's.
    std::sort(sorted_.begin(), sorted_.end(), [](const program_symbol& one, const program_symbol& other) {
      if (one.address != other.address) return one.address < other.address;
      return std::strncmp(one.name, "__", 2) != 0 && std::strncmp(other.name, "__", 2) == 0;
    });
    return sorted_;
  }

  address_range extent;
  bool is_fixed = false;
  std::vector<address_range> offset_tables;
  std::vector<address_range> stubs;
  std::unordered_map<std::uintptr_t, const char*> imports;
  std::vector<program_symbol> variables;

 private:
  void read_section(std::size_t number, std::string_view name) {
    const Elf64_Shdr& section = sections_[number];
    is_writable_.push_back((section.sh_flags & SHF_WRITE) != 0 && name.find(".rel.ro") == std::string_view::npos);
    if (name.starts_with(".got")) offset_tables.push_back({base_ + section.sh_addr, section.sh_size});
    if (name.starts_with(".plt")) stubs.push_back({base_ + section.sh_addr, section.sh_size});
    if (section.sh_type == SHT_SYMTAB) {
      table_ = file_.content<Elf64_Sym>(number);
      names_ = file_.content<char>(section.sh_link);
    }
    if (section.sh_type == SHT_RELA && (section.sh_flags & SHF_ALLOC) != 0 && section.sh_link < sections_.size()) {
      read_relocations(file_.content<Elf64_Rela>(number), section.sh_link);
    }
  }

  void read_relocations(std::span<const Elf64_Rela> relocations, std::size_t table_section) {
    const std::span<const Elf64_Sym> table = file_.content<Elf64_Sym>(table_section);
    const std::span<const char> names = file_.content<char>(sections_[table_section].sh_link);
    for (const Elf64_Rela& each : relocations) {
      const std::size_t symbol = ELF64_R_SYM(each.r_info);
      const std::size_t type = ELF64_R_TYPE(each.r_info);
      if (symbol == 0 || symbol >= table.size()) continue;
      if (type == R_X86_64_COPY || type == R_AARCH64_COPY) copies_.insert(base_ + each.r_offset);
      if (type == R_X86_64_JUMP_SLOT || type == R_AARCH64_JUMP_SLOT || type == R_X86_64_GLOB_DAT) {
        imports.emplace(base_ + each.r_offset, string_at(names, table[symbol].st_name));
      }
    }
  }

  [[nodiscard]] bool is_loaded(const Elf64_Sym& entry) const noexcept {
    const std::uintptr_t address = base_ + entry.st_value;
    return entry.st_size != 0 && entry.st_shndx != SHN_UNDEF && entry.st_shndx < is_writable_.size() &&
           extent.holds(address) && extent.holds(address + entry.st_size - 1);
  }

  [[nodiscard]] program_symbol as_symbol(const Elf64_Sym& entry, program_symbol::kind what) const noexcept {
    const bool is_zeros = sections_[entry.st_shndx].sh_type == SHT_NOBITS;
    return {base_ + entry.st_value, entry.st_size, string_at(names_, entry.st_name), what, is_zeros};
  }

  elf_file file_;
  std::uintptr_t base_;
  std::span<const Elf64_Shdr> sections_;
  std::vector<bool> is_writable_;  ///< By section.
  std::span<const Elf64_Sym> table_;
  std::span<const char> names_;
  std::unordered_set<std::uintptr_t> copies_;  ///< Variables of libraries that the loader has moved here.
  std::unordered_set<std::uintptr_t> variable_addresses_;
  std::vector<program_symbol> sorted_;
};

program_image::program_image() {
  std::deque<loaded_binary> loaded;  // The program last.
  visit_loaded_binaries([&loaded](const loaded_binary& each) {
    if (each.path.empty() ? loaded.empty() : !is_system_library(each.path)) loaded.push_front(each);
    return true;
  });
  std::unordered_set<std::string_view> names;
  for (const loaded_binary& each : loaded) {
    auto added = std::make_unique<binary>(each);
    if (!added->has_symbols()) continue;
    if (!each.path.empty()) dlopen(each.path.c_str(), RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
    added->find_variables(names);
    for (const program_symbol& variable : added->variables) names.insert(variable.name);
    variables_.insert(variables_.begin(), added->variables.begin(), added->variables.end());
    binaries_.push_back(std::move(added));
  }
}

program_image::~program_image() = default;

program_image::binary* program_image::binary_at(std::uintptr_t address) const noexcept {
  for (const std::unique_ptr<binary>& each : binaries_) {
    if (each->extent.holds(address)) return each.get();
  }
  return nullptr;
}

const program_symbol* program_image::symbol_at(std::uintptr_t address) {
  binary* const holder = binary_at(address);
  if (holder == nullptr) return nullptr;
  const std::vector<program_symbol>& symbols = holder->symbols();
  const auto after =
      std::upper_bound(symbols.begin(), symbols.end(), address,
                       [](std::uintptr_t one, const program_symbol& other) { return one < other.address; });
  if (after == symbols.begin()) return nullptr;
  const program_symbol& before = *(after - 1);
  return address - before.address < before.size ? &before : nullptr;
}

const program_symbol* program_image::virtual_table_for(const program_symbol& type_info) {
  const std::string wanted = concat("_ZTV", type_info.name + std::strlen("_ZTI"));
  for (const program_symbol& each : binary_at(type_info.address)->symbols()) {
    if (each.what != program_symbol::kind::constant || wanted != each.name) continue;
    // Classes of different files may share a name.
    for (std::size_t offset = 0; offset + sizeof(std::uintptr_t) <= each.size; offset += sizeof(std::uintptr_t)) {
      if (peek_word(each.address + offset) == type_info.address) return &each;
    }
  }
  return nullptr;
}

std::uintptr_t program_image::lowest_literal(std::uintptr_t code) const noexcept {
  const binary* const holder = binary_at(code);
  return holder != nullptr && holder->is_fixed ? holder->extent.start : 0;
}

std::uintptr_t program_image::read_slot(std::uintptr_t address) const noexcept {
  const binary* const holder = binary_at(address);
  return holder != nullptr && any_holds(holder->offset_tables, address) ? peek_word(address) : 0;
}

bool program_image::is_stub(std::uintptr_t address) const noexcept {
  const binary* const holder = binary_at(address);
  return holder != nullptr && any_holds(holder->stubs, address);
}

const char* program_image::import_at(std::uintptr_t slot) const noexcept {
  const binary* const holder = binary_at(slot);
  if (holder == nullptr) return "";
  const auto found = holder->imports.find(slot);
  return found != holder->imports.end() ? found->second : "";
}

}  // namespace ferry::detail
