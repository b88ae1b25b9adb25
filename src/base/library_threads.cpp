#include "base/library_threads.hpp"

#include "base/machine.hpp"
#include "base/shared_library.hpp"
#include "base/text.hpp"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <utility>
#include <vector>

// Null unless the program is linked with them. A static library has no other way to be found.
extern "C" {
[[gnu::weak]] int omp_get_max_threads() noexcept;
[[gnu::weak]] int omp_get_num_procs() noexcept;
[[gnu::weak]] void omp_set_num_threads(int count) noexcept;
[[gnu::weak]] char* openblas_get_config() noexcept;
[[gnu::weak]] int openblas_get_num_procs() noexcept;
[[gnu::weak]] int openblas_get_num_threads() noexcept;
[[gnu::weak]] void openblas_set_num_threads(int count) noexcept;
}

#define FERRY_LINKED_OR_LOADED(name) linked_or_loaded(&(name), #name)

namespace ferry::detail {
namespace {

constexpr const char* openmp_variable = "OMP_NUM_THREADS";

// The second is set only where OpenMP's count had to be lowered by a call.
constinit std::atomic<int> openmp_limit{0};
constinit std::atomic<decltype(&omp_set_num_threads)> set_openmp_threads{nullptr};

bool is_in_environment(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr && *value != '\0';
}

template <class Function>
Function* linked_or_loaded(Function* linked, const char* name) {
  return linked != nullptr ? linked : reinterpret_cast<Function*>(find_loaded_symbol(name));
}

/// `setenv` may free the old list, while a thread of MPI reads it.
void add_to_environment(std::string variable) {
  // Never destroyed, since exit handlers still read them.
  static auto& added = *new std::string;
  static auto& entries = *new std::vector<char*>;
  added = std::move(variable);
  entries.push_back(added.data());
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (!names_same_variable(*entry, added)) entries.push_back(*entry);
  }
  entries.push_back(nullptr);
  std::atomic_ref(environ).store(entries.data());
}

/// OpenMP starts with one thread for each processor, so any other count is the user's.
void choose_openmp_limit(int cores) {
  set_openmp_threads = nullptr;
  const auto threads = FERRY_LINKED_OR_LOADED(omp_get_max_threads);
  if (threads == nullptr || threads() <= cores) return;
  const auto processors = FERRY_LINKED_OR_LOADED(omp_get_num_procs);
  if (processors != nullptr && threads() != processors()) return;
  openmp_limit = cores;
  set_openmp_threads = FERRY_LINKED_OR_LOADED(omp_set_num_threads);
}

/// One for each processor, up to the number that it was built for.
int default_openblas_threads() {
  constexpr const char* key = "MAX_THREADS=";
  const auto processors = FERRY_LINKED_OR_LOADED(openblas_get_num_procs);
  const auto configuration = FERRY_LINKED_OR_LOADED(openblas_get_config);
  const char* const most = configuration != nullptr ? std::strstr(configuration(), key) : nullptr;
  const int count = processors != nullptr ? processors() : static_cast<int>(allowed_cpus().size());
  return most != nullptr ? std::min(count, static_cast<int>(std::strtol(most + std::strlen(key), nullptr, 10))) : count;
}

void limit_openblas(int cores) {
  if (is_in_environment("OPENBLAS_NUM_THREADS") || is_in_environment("GOTO_NUM_THREADS")) return;
  const auto threads = FERRY_LINKED_OR_LOADED(openblas_get_num_threads);
  if (threads == nullptr || threads() <= cores || threads() != default_openblas_threads()) return;
  if (const auto set_threads = FERRY_LINKED_OR_LOADED(openblas_set_num_threads)) set_threads(cores);
}

}  // namespace

std::optional<std::string> thread_limit_variable(int cores) {
  if (is_in_environment(openmp_variable)) return std::nullopt;
  return concat(openmp_variable, "=", cores);
}

/// MKL and BLIS need no call: MKL follows OpenMP's count, and BLIS has one thread unless it is told otherwise.
void limit_library_threads(int cores) {
  std::optional<std::string> variable = thread_limit_variable(cores);
  if (!variable) return;
  add_to_environment(std::move(*variable));
  choose_openmp_limit(cores);
  limit_openmp_on_this_thread();
  limit_openblas(cores);
}

void set_openmp_limit(int cores) {
  if (!is_in_environment(openmp_variable)) choose_openmp_limit(cores);
}

void limit_openmp_on_this_thread() noexcept {
  if (const auto set_threads = set_openmp_threads.load()) set_threads(openmp_limit);
}

}  // namespace ferry::detail

#undef FERRY_LINKED_OR_LOADED
