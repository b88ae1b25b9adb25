// The library defines `chdir`, `fchdir`, `umask`, `setenv`, `putenv` and `unsetenv`. Each passes on to the C library,
// and notes the change for `host_environment`.
#include "base/machine.hpp"
#include "message/host_environment.hpp"

#include <dlfcn.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

namespace ferry::detail {
namespace {

// In a program that is linked statically the C library's own are left out, and these take their place.

int chdir_directly(const char* path) noexcept { return static_cast<int>(syscall(SYS_chdir, path)); }
int fchdir_directly(int directory) noexcept { return static_cast<int>(syscall(SYS_fchdir, directory)); }
mode_t umask_directly(mode_t mask) noexcept { return static_cast<mode_t>(syscall(SYS_umask, mask)); }

/// A null `assignment` removes the variable.
int replace_in_environ(std::string_view name, char* assignment) noexcept {
  if (name.empty() || name.find('=') != std::string_view::npos) {
    errno = EINVAL;
    return -1;
  }
  static constinit std::mutex mutex;
  static auto& own = *new std::vector<char*>;  // NOLINT(bugprone-unhandled-exception-at-new)
  const std::lock_guard lock(mutex);
  std::vector<char*> entries;
  for (char** each = environ; each != nullptr && *each != nullptr; ++each) {
    if (!names_same_variable(*each, name)) entries.push_back(*each);
  }
  if (assignment != nullptr) entries.push_back(assignment);
  entries.push_back(nullptr);
  environ = entries.data();
  own.swap(entries);
  return 0;
}

int setenv_directly(const char* name, const char* value, int replaces) noexcept {
  if (replaces == 0 && std::getenv(name) != nullptr) return 0;
  char* const assignment = strdup((std::string(name) + '=' + value).c_str());  // `getenv` may hand it out for ever.
  return assignment != nullptr ? replace_in_environ(name, assignment) : -1;
}

int putenv_directly(char* assignment) noexcept {
  const std::size_t length = std::strcspn(assignment, "=");
  return replace_in_environ({assignment, length}, assignment[length] != '\0' ? assignment : nullptr);
}

int unsetenv_directly(const char* name) noexcept { return replace_in_environ(name, nullptr); }

template <class Function>
Function* next_definition(const char* name, Function* otherwise) noexcept {
  void* const found = dlsym(RTLD_NEXT, name);
  return found != nullptr ? reinterpret_cast<Function*>(found) : otherwise;
}

struct hidden_functions {
  decltype(&chdir_directly) change_directory = next_definition("chdir", chdir_directly);
  decltype(&fchdir_directly) change_to_open_directory = next_definition("fchdir", fchdir_directly);
  decltype(&umask_directly) set_mask = next_definition("umask", umask_directly);
  decltype(&setenv_directly) set_variable = next_definition("setenv", setenv_directly);
  decltype(&putenv_directly) put_variable = next_definition("putenv", putenv_directly);
  decltype(&unsetenv_directly) unset_variable = next_definition("unsetenv", unsetenv_directly);
};

const hidden_functions& hidden_definitions() noexcept {
  static const hidden_functions found;
  return found;
}

int noted_if_done(int result) noexcept {
  if (result == 0) note_environment_change();
  return result;
}

}  // namespace

void bind_environment_hooks() noexcept { hidden_definitions(); }

}  // namespace ferry::detail

// Weak, so that a program may still define its own.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's names are reserved.
extern "C" {

[[gnu::weak]] int chdir(const char* path) noexcept {
  return ferry::detail::noted_if_done(ferry::detail::hidden_definitions().change_directory(path));
}

[[gnu::weak]] int fchdir(int directory) noexcept {
  return ferry::detail::noted_if_done(ferry::detail::hidden_definitions().change_to_open_directory(directory));
}

[[gnu::weak]] int setenv(const char* name, const char* value, int replaces) noexcept {
  return ferry::detail::noted_if_done(ferry::detail::hidden_definitions().set_variable(name, value, replaces));
}

[[gnu::weak]] int putenv(char* assignment) noexcept {
  return ferry::detail::noted_if_done(ferry::detail::hidden_definitions().put_variable(assignment));
}

[[gnu::weak]] int unsetenv(const char* name) noexcept {
  return ferry::detail::noted_if_done(ferry::detail::hidden_definitions().unset_variable(name));
}

[[gnu::weak]] mode_t umask(mode_t mask) noexcept {
  const mode_t before = ferry::detail::hidden_definitions().set_mask(mask);
  ferry::detail::note_umask(mask);
  return before;
}

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
