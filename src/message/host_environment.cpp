#include "message/host_environment.hpp"

#include "base/text.hpp"

#include <ferry/detail/message/stream.hpp>

#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <mutex>
#include <string_view>
#include <utility>

namespace ferry::detail {

constinit std::atomic<std::uint32_t> outgoing_environment{0};
constinit std::atomic<std::uint32_t> adopted_environment{0};

namespace {

constexpr std::uint32_t environment_has_changed = 0xffff'ffffU;
constexpr std::uint32_t environment_is_being_read = 0xffff'fffeU;
constexpr std::uint32_t umask_is_unchanged = 0xffff'ffffU;

constinit std::atomic<bool> notes_changes{false};  ///< On the host, which adopts none.
constinit std::atomic<std::uint32_t> noted_umask{umask_is_unchanged};

std::map<std::string, std::string> read_environment_variables() {
  // An MPI library sets these for its own process.
  constexpr std::array of_one_rank{"OMPI_", "OPAL_", "PMI", "MPIR_", "UCX_", "HWLOC_"};
  std::map<std::string, std::string> found;
  for (char** each = environ; each != nullptr && *each != nullptr; ++each) {
    const std::string_view text = *each;
    const std::size_t sign = text.find('=');
    if (sign == std::string_view::npos || starts_with_any(text, of_one_rank)) continue;
    found.emplace(text.substr(0, sign), text.substr(sign + 1));
  }
  return found;
}

std::pair<std::string, std::uint64_t> read_working_directory() {
  std::error_code ignored;
  struct stat status{};
  return {std::filesystem::current_path(ignored).string(), stat(".", &status) == 0 ? status.st_ino : 0};
}

class environment_table {
 public:
  std::uint32_t number_changes() {
    const auto [known, is_new] = numbers_.try_emplace(find_changes(), static_cast<std::uint32_t>(numbers_.size()));
    if (is_new) learn(known->second, known->first);
    return known->second;
  }

  void learn(std::uint32_t number, const host_environment& changes) { known_.try_emplace(number, changes); }

  [[nodiscard]] const host_environment& numbered(std::uint32_t number) const {
    const auto found = known_.find(number);
    if (found == known_.end()) throw_corrupt("it names an environment that was never sent");
    return found->second;
  }

  void change(const host_environment& from, const host_environment& to, int target_id) {
    if (to.directory != from.directory || to.inode != from.inode) enter(to.directory, target_id);
    if (to.umask != from.umask) {
      const mode_t before = ::umask(to.umask.value_or(first_umask_));
      if (!from.umask) first_umask_ = before;
    }
    for (const auto& [name, value] : from.variables) {
      if (to.variables.contains(name)) continue;
      const auto first = first_variables_.find(name);
      set(name, first != first_variables_.end() ? std::optional(first->second) : std::nullopt);
    }
    for (const auto& [name, value] : to.variables) set(name, value);
  }

 private:
  [[nodiscard]] host_environment find_changes() const {
    host_environment changes;
    if (auto present = read_working_directory(); present != first_directory_) {
      changes.directory = std::move(present.first);
      changes.inode = present.second;
    }
    if (const std::uint32_t mask = noted_umask; mask != umask_is_unchanged) changes.umask = mask;
    const std::map<std::string, std::string> present = read_environment_variables();
    for (const auto& [name, value] : present) {
      const auto first = first_variables_.find(name);
      if (first == first_variables_.end() || first->second != value) changes.variables.emplace(name, value);
    }
    for (const auto& [name, value] : first_variables_) {
      if (!present.contains(name)) changes.variables.emplace(name, std::nullopt);
    }
    return changes;
  }

  void enter(const std::optional<std::string>& directory, int target_id) const {
    const std::string& path = directory ? *directory : first_directory_.first;
    if (::chdir(path.c_str()) == 0) return;
    const int cause = errno;
    throw make_error("target ", target_id, " cannot follow the host into its working directory",
                     path.empty() ? ", which has been removed" : concat(" ", path, ": ", describe_errno(cause)),
                     ". Change to a directory that every node has, or stay and name files by their full paths");
  }

  static void set(const std::string& name, const std::optional<std::string>& value) {
    if (value) {
      ::setenv(name.c_str(), value->c_str(), 1);
    } else {
      ::unsetenv(name.c_str());
    }
  }

  std::pair<std::string, std::uint64_t> first_directory_ = read_working_directory();
  std::map<std::string, std::string> first_variables_ = read_environment_variables();
  mode_t first_umask_ = 0;
  std::map<host_environment, std::uint32_t> numbers_{{host_environment{}, 0}};
  std::map<std::uint32_t, host_environment> known_{{0, host_environment{}}};
};

// Never destroyed by `exit`: a call may run while the process exits.
constinit std::mutex environments_mutex;
constinit environment_table* environments = nullptr;

environment_table& followed_environments() {
  if (environments == nullptr) throw_corrupt("it sends an environment to a process that follows none");
  return *environments;
}

}  // namespace

void note_environment_change() noexcept {
  if (notes_changes) outgoing_environment = environment_has_changed;
}

void note_umask(std::uint32_t mask) noexcept {
  if (notes_changes) noted_umask = mask;
  note_environment_change();
}

void start_following_environment(bool is_host) {
  bind_environment_hooks();
  stop_following_environment();
  const std::lock_guard lock(environments_mutex);
  environments = new environment_table;
  notes_changes = is_host;
}

void stop_following_environment() noexcept {
  const std::lock_guard lock(environments_mutex);
  notes_changes = false;
  noted_umask = umask_is_unchanged;
  outgoing_environment = 0;
  adopted_environment = 0;
  delete std::exchange(environments, nullptr);
}

std::uint32_t current_environment() {
  if (const std::uint32_t known = outgoing_environment; known < environment_is_being_read) return known;
  const std::lock_guard lock(environments_mutex);
  if (environments == nullptr) return 0;
  std::uint32_t unless_changed_again = environment_is_being_read;
  outgoing_environment = environment_is_being_read;
  const std::uint32_t number = environments->number_changes();
  outgoing_environment.compare_exchange_strong(unless_changed_again, number);
  return number;
}

const host_environment& environment_numbered(std::uint32_t number) {
  const std::lock_guard lock(environments_mutex);
  return followed_environments().numbered(number);
}

void learn_environment(std::uint32_t number, const host_environment& changes) {
  const std::lock_guard lock(environments_mutex);
  followed_environments().learn(number, changes);
}

void adopt_environment(std::uint32_t number, int target_id) {
  const std::lock_guard lock(environments_mutex);
  environment_table& table = followed_environments();
  if (notes_changes || number == adopted_environment) return;
  table.change(table.numbered(adopted_environment), table.numbered(number), target_id);
  adopted_environment = number;
  outgoing_environment = number;
}

}  // namespace ferry::detail
