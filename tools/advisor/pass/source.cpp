#include "source.hpp"

#include <llvm/Demangle/Demangle.h>
#include <llvm/Support/Path.h>

namespace advisor {
namespace {

llvm::StringRef without_template_arguments(llvm::StringRef name) {
  return name.starts_with("operator") ? name : name.take_until([](char each) { return each == '<'; });
}

}  // namespace

std::string path_of(const llvm::DIFile* file) {
  if (file == nullptr) return {};
  llvm::SmallString<256> path;
  if (!llvm::sys::path::is_absolute(file->getFilename())) path = file->getDirectory();
  llvm::sys::path::append(path, file->getFilename());
  llvm::sys::path::remove_dots(path, true);
  return std::string(path);
}

bool is_system_file(const llvm::DIFile* file) {
  static llvm::DenseMap<const llvm::DIFile*, bool> answers;
  const auto [answer, is_new] = answers.try_emplace(file, false);
  if (is_new) {
    const std::string path = path_of(file);
    answer->second = path.empty() || path.starts_with("/usr/include/") || path.starts_with("/usr/lib/") ||
                     path.find("/include/c++/") != std::string::npos;
  }
  return answer->second;
}

const llvm::DILocation* users_place(const llvm::DILocation* place) {
  while (place != nullptr && is_system_file(place->getFile())) place = place->getInlinedAt();
  return place;
}

std::string short_name_of(const llvm::DISubprogram& function) {
  // Clang calls the body of an OpenMP region "NAME.omp_outlined_debug__", with the mangled name in C++.
  const llvm::StringRef symbol = symbol_of(function);
  if (symbol.contains(".omp_outlined")) {
    const std::string outer = llvm::demangle(symbol.split(".omp_outlined").first);
    return outer.substr(0, outer.find('('));
  }
  std::string name(without_template_arguments(function.getName()));
  for (const llvm::DIScope* scope = function.getScope(); scope != nullptr; scope = scope->getScope()) {
    if (const auto* outer = llvm::dyn_cast<llvm::DISubprogram>(scope)) return short_name_of(*outer) + "::" + name;
    if (!llvm::isa<llvm::DICompositeType>(scope)) continue;
    const bool is_closure = scope->getName().empty();
    name = is_closure ? "lambda" : (without_template_arguments(scope->getName()) + "::" + name).str();
  }
  return name;
}

llvm::StringRef symbol_of(const llvm::DISubprogram& function) {
  return function.getLinkageName().empty() ? function.getName() : function.getLinkageName();
}

}  // namespace advisor
