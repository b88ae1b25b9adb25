// Lets targets follow the host's working directory, umask and environment variables. Thread-safe.
// Each state has a number, and changes are noted as they are made, so a call has only two numbers to compare.
#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <optional>
#include <string>

namespace ferry::detail {

/// What the host has changed since its runtime started. Number 0 is that of no change.
struct host_environment {
  auto operator<=>(const host_environment&) const = default;

  std::optional<std::string> directory;  ///< Empty if it has been removed.
  std::uint64_t inode = 0;               ///< Tells a directory from an earlier one of its name.
  std::optional<std::uint32_t> umask;
  std::map<std::string, std::optional<std::string>> variables;
};

/// The number of what this process's calls must run in, or a value that is no number if that has to be found anew.
extern std::atomic<std::uint32_t> outgoing_environment;

/// The number of what this process runs in. Always 0 on the host.
extern std::atomic<std::uint32_t> adopted_environment;

/// Without this, no change is noted and none is adopted.
void start_following_environment(bool is_host);
void stop_following_environment() noexcept;

/// Looks up the C library's functions for environment_hooks.cpp, so that a forked child need not. Calling it also gets
/// that file linked.
void bind_environment_hooks() noexcept;

// For those hooks. They take no lock.
void note_environment_change() noexcept;
void note_umask(std::uint32_t mask) noexcept;

/// The number that `outgoing_environment` stands for.
std::uint32_t current_environment();

/// The number must be current, or have been learnt. The result lasts until the following stops.
const host_environment& environment_numbered(std::uint32_t number);

void learn_environment(std::uint32_t number, const host_environment& changes);

/// Throws `ferry::error` if this node lacks the directory.
void adopt_environment(std::uint32_t number, int target_id);

}  // namespace ferry::detail
