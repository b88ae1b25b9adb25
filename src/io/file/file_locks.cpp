#include "io/file/file_locks.hpp"

#include "base/machine.hpp"
#include "base/scope_exit.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <cstdlib>
#include <mutex>

namespace ferry::detail {
namespace {

/// No file reaches it, so a lock on it meets only those on a whole file.
constexpr std::uint64_t byte_past_any_file = std::uint64_t{1} << 62U;

constexpr std::chrono::seconds heartbeat_period{1};
constexpr std::chrono::seconds longest_pause_of_heartbeat{30};

template <class Call>
lock_outcome outcome_of_locking(Call call) noexcept {
  while (call() != 0) {
    if (errno != EINTR) return errno == EWOULDBLOCK || errno == EACCES ? lock_outcome::busy : lock_outcome::unsupported;
  }
  return lock_outcome::taken;
}

/// Such a lock belongs to the open file, so it survives when another thread closes the same file.
lock_outcome lock_range(const posix_file& file, int command, short type, std::uint64_t begin,
                        std::uint64_t end) noexcept {
  struct flock range{};
  range.l_type = type;
  range.l_whence = SEEK_SET;
  range.l_start = static_cast<off_t>(begin);
  range.l_len = static_cast<off_t>(end - begin);
  return outcome_of_locking([&] { return fcntl(file.descriptor(), command, &range); });
}

bool is_named(const posix_file& file, const std::filesystem::path& path) noexcept {
  struct stat opened{};
  struct stat named{};
  return fstat(file.descriptor(), &opened) == 0 && lstat(path.c_str(), &named) == 0 && opened.st_ino == named.st_ino;
}

/// Processes for which this is the same can see each other.
std::string name_of_process_space() {
  std::error_code ignored;
  return concat(host_name(), " ", std::filesystem::read_symlink("/proc/self/ns/pid", ignored).string(), " ");
}

bool names_a_dead_process(const std::string& owner) {
  const std::string space = name_of_process_space();
  if (!owner.starts_with(space) || !owner.ends_with('\n')) return false;
  const auto process = static_cast<pid_t>(std::strtol(owner.c_str() + space.size(), nullptr, 10));
  return process > 0 && kill(process, 0) != 0 && errno == ESRCH;
}

/// Removes the file if its owner has died. It is opened for each look, which makes NFS ask its server.
void await_removal(const std::filesystem::path& path) {
  std::optional<file_stamp> last_seen;
  auto last_change = std::chrono::steady_clock::now();
  while (const std::optional<posix_file> file = posix_file::open_if_there(path, O_RDONLY | O_NOFOLLOW)) {
    const auto present = std::chrono::steady_clock::now();
    const file_stamp seen = file->stamp();
    if (std::exchange(last_seen, seen) != seen) last_change = present;
    const bool is_dead =
        present - last_change > longest_pause_of_heartbeat || names_a_dead_process(file->read_start(512));
    if (is_dead && is_named(*file, path) && unlink(path.c_str()) != 0 && errno != ENOENT) throw_file_errno(errno);
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

void keep_touching(const std::stop_token& stop, int descriptor) {
  std::mutex mutex;
  std::condition_variable_any stopped;
  std::unique_lock lock(mutex);
  while (!stopped.wait_for(lock, stop, heartbeat_period, [&stop] { return stop.stop_requested(); })) {
    futimens(descriptor, nullptr);
  }
}

}  // namespace

lock_outcome lock_whole(const posix_file& file, int operation) noexcept {
  return outcome_of_locking([&] { return flock(file.descriptor(), operation); });
}

/// HDF5 locks with `flock`, which NFS turns into a lock on all of a file's bytes. A save holds that for an instant.
lock_outcome lock_against_writers(const posix_file& file) {
  constexpr int most_tries = 50;
  const bool by_range = file.is_on_nfs_or_smb();
  for (int tries = 1;; ++tries) {
    const lock_outcome outcome =
        by_range ? lock_range(file, F_OFD_SETLK, F_RDLCK, byte_past_any_file, byte_past_any_file + 1)
                 : lock_whole(file, LOCK_SH | LOCK_NB);
    if (outcome != lock_outcome::busy || tries == most_tries) return outcome;
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
}

bool has_page_locks(const posix_file& file) noexcept {
  if (lock_range(file, F_OFD_SETLK, F_WRLCK, 0, 1) != lock_outcome::taken) return false;
  lock_range(file, F_OFD_SETLK, F_UNLCK, 0, 1);
  return true;
}

void write_with_pages_locked(const posix_file& file, std::uint64_t offset, std::span<const std::byte> bytes) {
  constexpr std::uint64_t page = std::uint64_t{64} << 10U;  // The largest that any client may have.
  const std::uint64_t begin = offset / page * page;
  const std::uint64_t end = (offset + bytes.size() + page - 1) / page * page;
  if (lock_range(file, F_OFD_SETLKW, F_WRLCK, begin, end) != lock_outcome::taken) {
    const std::string cause = describe_errno(errno);
    throw file_fault("", host_name(), " cannot lock it, as others can: ", cause, ". Mount it alike on all machines");
  }
  const scope_exit unlock([&] { lock_range(file, F_OFD_SETLK, F_UNLCK, begin, end); });
  file.write_at(offset, bytes);
}

/// Whoever held the lock removes its file and then the folder, so each step may find the one before it undone.
folder_lock::folder_lock(const std::filesystem::path& folder) {
  do {
    if (mkdir(folder.c_str(), 0777) != 0 && errno != EEXIST) throw_file_errno(errno);
    std::error_code ignored;
    const std::filesystem::file_status found = std::filesystem::symlink_status(folder, ignored);
    if (std::filesystem::exists(found) && !std::filesystem::is_directory(found)) {
      throw file_fault("", folder.string(), " is in the way of the folder for its draft. Move that away");
    }
  } while (!try_to_take(folder));
}

folder_lock::~folder_lock() {
  heartbeat_ = {};
  if (is_named(*file_, path_)) unlink(path_.c_str());
}

bool folder_lock::try_to_take(const std::filesystem::path& folder) {
  path_ = folder / "ferry-lock";
  std::optional<posix_file> file = posix_file::open_if_there(path_, O_RDWR | O_CREAT | O_NOFOLLOW);
  if (!file) return false;
  const lock_outcome outcome = lock_whole(*file, LOCK_EX);
  if (!is_named(*file, path_)) return false;
  if (outcome == lock_outcome::taken) {
    file_.emplace(std::move(*file));
    return true;
  }
  file.reset();
  unlink(path_.c_str());
  return try_to_own(folder);
}

bool folder_lock::try_to_own(const std::filesystem::path& folder) {
  path_ = folder / "ferry-owner";
  await_removal(path_);
  std::optional<posix_file> file = posix_file::open_if_there(path_, O_RDWR | O_CREAT | O_EXCL);
  if (!file) return false;
  try {
    const std::string owner = concat(name_of_process_space(), getpid(), "\n");
    file->write_at(0, std::as_bytes(std::span(owner)));
    heartbeat_ = std::jthread(keep_touching, file->descriptor());
  } catch (...) {
    unlink(path_.c_str());
    throw;
  }
  file_.emplace(std::move(*file));
  return true;
}

}  // namespace ferry::detail
