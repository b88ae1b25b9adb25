// A driver is loaded when a program first asks for its kind of device. So ferry links none, and runs without them.
#pragma once

#include "base/text.hpp"

#include <dlfcn.h>

// Declares a member of a `driver_library` that has a function's name, and finds that function. The name is expanded
// first, since <cuda.h> maps it to the function's current version.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define FERRY_DRIVER_FUNCTION(name) \
  decltype(&::name) name = reinterpret_cast<decltype(&::name)>(find(FERRY_TEXT(name)));
// NOLINTEND(bugprone-macro-parentheses)
#define FERRY_TEXT(name) #name

namespace ferry::detail {

/// Throws `ferry::error` if the file or a function is missing. It is never unloaded.
class driver_library {
 protected:
  /// `title` is as in "NVIDIA driver", and `version` as in "CUDA 12".
  driver_library(const char* file, const char* title, const char* version)
      : handle_(dlopen(file, RTLD_LAZY | RTLD_LOCAL)), title_(title), version_(version) {
    if (handle_ == nullptr) throw make_error("no ", title, " was found (", dlerror(), ")");
  }

  [[nodiscard]] void* find(const char* name) const {
    if (void* function = dlsym(handle_, name)) return function;
    throw make_error("the ", title_, " lacks ", name, ". Install one for ", version_, " or later");
  }

 private:
  void* handle_;
  const char* title_;
  const char* version_;
};

}  // namespace ferry::detail
