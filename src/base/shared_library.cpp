#include "base/shared_library.hpp"

#include "base/text.hpp"

#include <dlfcn.h>
#include <link.h>

#include <cstdlib>
#include <string>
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

void* find_loaded_symbol(const char* name) {
  // The list is locked during the visit, in an order that rules out a `dlopen` there.
  std::vector<std::string> libraries;
  const auto note = [](dl_phdr_info* library, std::size_t /*size*/, void* list) noexcept {
    if (*library->dlpi_name != '\0') static_cast<std::vector<std::string>*>(list)->emplace_back(library->dlpi_name);
    return 0;
  };
  dl_iterate_phdr(note, &libraries);
  for (const std::string& path : libraries) {
    void* const library = dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
    if (library == nullptr) continue;
    if (void* const symbol = dlsym(library, name)) return symbol;
    dlclose(library);
  }
  return nullptr;
}

}  // namespace ferry::detail
