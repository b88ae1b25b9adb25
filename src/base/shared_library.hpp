#pragma once

namespace ferry::detail {

/// Loads the library that was at `path` when ferry was built, from where the loader would take a linked one: a folder
/// of `LD_LIBRARY_PATH`, that path, or the system's folders. Null, with `dlerror` set, if it is nowhere.
void* open_shared_library(const char* path, int visibility);

}  // namespace ferry::detail
