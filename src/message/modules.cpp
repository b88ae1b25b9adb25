#include "message/modules.hpp"

#include "base/bits.hpp"
#include "base/shared_library.hpp"
#include "base/text.hpp"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <mutex>
#include <span>
#include <vector>

namespace ferry::detail {
namespace {

struct loaded_module : loaded_binary {
  std::uint64_t id = 0;

  [[nodiscard]] const std::byte* at(std::uint64_t offset) const {
    return reinterpret_cast<const std::byte*>(base + offset);  // NOLINT(performance-no-int-to-ptr)
  }

  [[nodiscard]] bool holds(std::uint64_t offset, std::size_t size, segment_kind kind) const {
    return std::any_of(segments.begin(), segments.end(), [&](const Elf64_Phdr& segment) {
      if (segment.p_type != PT_LOAD || (kind == segment_kind::code && (segment.p_flags & PF_X) == 0)) return false;
      return offset >= segment.p_vaddr && size <= segment.p_memsz && offset - segment.p_vaddr <= segment.p_memsz - size;
    });
  }
};

std::span<const std::byte> build_id(const loaded_module& module) {
  for (const Elf64_Phdr& segment : module.segments) {
    if (segment.p_type != PT_NOTE) continue;
    const std::size_t alignment = std::max<std::size_t>(segment.p_align, 4);
    const std::byte* const notes = module.at(segment.p_vaddr);
    for (std::size_t start = 0; start + sizeof(ElfW(Nhdr)) <= segment.p_memsz;) {
      ElfW(Nhdr) note{};
      std::memcpy(&note, notes + start, sizeof note);
      const std::size_t content = round_up(start + sizeof note + note.n_namesz, alignment);
      const bool is_gnu = note.n_namesz == 4 && std::memcmp(notes + start + sizeof note, "GNU", 4) == 0;
      if (is_gnu && note.n_type == NT_GNU_BUILD_ID) return {notes + content, note.n_descsz};
      start = round_up(content + note.n_descsz, alignment);
    }
  }
  return {};
}

/// Reads across the red zones that AddressSanitizer puts between constants.
[[gnu::no_sanitize_address]] std::uint64_t hash_read_only_segments(const loaded_module& module) {
  using word [[gnu::may_alias, gnu::aligned(1)]] = std::uint64_t;
  std::uint64_t hash = 0;
  for (const Elf64_Phdr& segment : module.segments) {
    if (segment.p_type != PT_LOAD || (segment.p_flags & (PF_R | PF_W)) != PF_R) continue;
    // Stripping changes the file's header and nothing else that is loaded.
    std::size_t done = segment.p_offset == 0 ? sizeof(ElfW(Ehdr)) : 0;
    const std::byte* const bytes = module.at(segment.p_vaddr);
    for (; done + sizeof(word) <= segment.p_filesz; done += sizeof(word)) {
      hash = mix(hash, *reinterpret_cast<const word*>(bytes + done));
    }
    for (; done < segment.p_filesz; ++done) hash = mix(hash, static_cast<std::uint64_t>(bytes[done]));
  }
  return hash;
}

std::uint64_t identify(const loaded_module& module) {
  const std::span<const std::byte> id = build_id(module);
  return id.empty() ? hash_read_only_segments(module) : hash_bytes(0, id);
}

/// The first module that `matches`, which is asked while the module cannot be unloaded.
template <class Predicate>
std::optional<loaded_module> find_module(Predicate matches) {
  // Those that have been found so far. Never destroyed: a call may run while the process exits.
  static auto& pinned = *new std::vector<loaded_module>;
  static constinit std::mutex mutex;
  {
    const std::lock_guard lock(mutex);
    const auto known = std::find_if(pinned.begin(), pinned.end(), matches);
    if (known != pinned.end()) return *known;
  }

  std::optional<loaded_module> found;
  visit_loaded_binaries([&](const loaded_binary& binary) {
    loaded_module candidate{binary};
    if (matches(candidate)) found = std::move(candidate);
    return !found;
  });
  if (!found) return std::nullopt;

  if (!found->path.empty()) dlopen(found->path.c_str(), RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
  found->id = identify(*found);
  const std::lock_guard lock(mutex);
  pinned.push_back(*found);
  return found;
}

}  // namespace

std::optional<module_address> locate(const void* address) {
  const auto number = reinterpret_cast<std::uintptr_t>(address);
  const auto module = find_module([number](const loaded_module& candidate) {
    return candidate.holds(number - candidate.base, 1, segment_kind::any);
  });
  if (!module) return std::nullopt;
  const std::string_view file = module->path.empty() ? program_invocation_short_name : base_name(module->path);
  return module_address{module->id, number - module->base, std::string(file)};
}

const void* find_address(const module_address& where, std::size_t size, segment_kind kind) {
  const auto module = find_module([&where](const loaded_module& candidate) {
    return (candidate.id != 0 ? candidate.id : identify(candidate)) == where.module;
  });
  return module && module->holds(where.offset, size, kind) ? module->at(where.offset) : nullptr;
}

}  // namespace ferry::detail
