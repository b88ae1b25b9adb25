#include "base/shared_library.hpp"

#include "base/text.hpp"

#include <dlfcn.h>

#include <cstdlib>
#include <vector>

namespace ferry::detail {

void* open_shared_library(const char* path, int visibility) {
  std::vector<std::string> candidates;
  const char* variable = secure_getenv("LD_LIBRARY_PATH");
  for (std::string_view folders = variable != nullptr ? variable : ""; !folders.empty();) {
    const std::string_view folder = folders.substr(0, folders.find(':'));
    if (!folder.empty()) candidates.push_back(concat(folder, "/", base_name(path)));
    folders.remove_prefix(std::min(folders.size(), folder.size() + 1));
  }
  candidates.emplace_back(path);
  candidates.emplace_back(base_name(path));
  for (const std::string& candidate : candidates) {
    if (void* library = dlopen(candidate.c_str(), RTLD_LAZY | visibility)) return library;
  }
  return nullptr;
}

}  // namespace ferry::detail
