#pragma once

namespace ferry::detail {

/// Loads the library that was at `path` when ferry was built, from where the loader would take a linked one: a folder
/// of `LD_LIBRARY_PATH`, that path, or the system's folders. Null, with `dlerror` set, if it is nowhere.
void* open_shared_library(const char* path, int visibility);

/// From any library that is loaded, even by a `dlopen` that keeps its symbols local. Null if none has it.
/// That library then stays loaded.
void* find_loaded_symbol(const char* name);

}  // namespace ferry::detail
