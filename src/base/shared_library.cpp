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

void visit_loaded_binaries(std::function<bool(const loaded_binary&)> visit) {
  const auto call = [](dl_phdr_info* info, std::size_t /*size*/, void* visitor) {
    const loaded_binary binary{info->dlpi_name, info->dlpi_addr, {info->dlpi_phdr, info->dlpi_phnum}};
    return (*static_cast<decltype(visit)*>(visitor))(binary) ? 0 : 1;
  };
  dl_iterate_phdr(call, &visit);
}

void* find_loaded_symbol(const char* name) {
  std::vector<std::string> libraries;
  visit_loaded_binaries([&libraries](const loaded_binary& library) {
    if (!library.path.empty()) libraries.push_back(library.path);
    return true;
  });
  for (const std::string& path : libraries) {
    void* const library = dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
    if (library == nullptr) continue;
    if (void* const symbol = dlsym(library, name)) return symbol;
    dlclose(library);
  }
  return nullptr;
}

}  // namespace ferry::detail
