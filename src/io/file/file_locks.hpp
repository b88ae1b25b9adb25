// Locks between processes, on file systems that have them and on those that do not.
#pragma once

#include "io/file/posix_file.hpp"

#include <filesystem>
#include <thread>

namespace ferry::detail {

enum class lock_outcome : std::uint8_t { taken, busy, unsupported };

/// `operation` is that of `flock`.
lock_outcome lock_whole(const posix_file& file, int operation) noexcept;

/// Keeps out programs that would change the file through HDF5, until it is closed. It does not wait for long, and does
/// not stand in the way of `write_with_pages_locked`.
lock_outcome lock_against_writers(const posix_file& file);

/// Whether the next function can work. The file must be open for writing.
bool has_page_locks(const posix_file& file) noexcept;

/// An NFS client forgets what it has cached when it takes a lock, and writes back before it gives one up, so it undoes
/// nothing that another client has written to the same page.
void write_with_pages_locked(const posix_file& file, std::uint64_t offset, std::span<const std::byte> bytes);

/// Gives a folder to one process at a time, and is freed by that process's death. It makes the folder if need be, and
/// leaves nothing in it.
///
/// Where the file system has no locks, the holder is whoever has created a certain file. It keeps touching that file,
/// which is how those on other machines tell that it lives.
class folder_lock {
 public:
  explicit folder_lock(const std::filesystem::path& folder);
  ~folder_lock();

 private:
  bool try_to_take(const std::filesystem::path& folder);
  bool try_to_own(const std::filesystem::path& folder);

  std::filesystem::path path_;
  std::optional<posix_file> file_;
  std::jthread heartbeat_;
};

}  // namespace ferry::detail
