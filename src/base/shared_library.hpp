#pragma once

#include <elf.h>

#include <cstdint>
#include <functional>
#include <span>
#include <string>

namespace ferry::detail {

/// Loads the library that was at `path` when ferry was built, from where the loader would take a linked one: a folder
/// of `LD_LIBRARY_PATH`, that path, or the system's folders. Null, with `dlerror` set, if it is nowhere.
void* open_shared_library(const char* path, int visibility);

struct loaded_binary {
  std::string path;  ///< Empty for the program.
  std::uintptr_t base = 0;
  std::span<const Elf64_Phdr> segments;
};

/// Goes through the program and its libraries until `visit` returns false. The list is locked meanwhile, in an
/// order that rules out a `dlopen` there.
void visit_loaded_binaries(std::function<bool(const loaded_binary&)> visit);

/// From any library that is loaded, even by a `dlopen` that keeps its symbols local. Null if none has it.
/// That library then stays loaded.
void* find_loaded_symbol(const char* name);

}  // namespace ferry::detail
