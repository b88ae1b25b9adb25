// For LD_PRELOAD. It changes how the files under ODD_FOLDER behave, as these variables ask:
//
//   ODD_NO_LOCKS   Every lock fails with that errno.
//   ODD_NO_MMAP    No file can be mapped.
//   ODD_NFS        Each process is a client that keeps whole pages until it syncs, unlocks or closes, and writes them
//                  back whole. `flock` locks all bytes. A folder stays while a file that was removed from it is open.
//   ODD_KILL_AT    A process dies before its change of that number to a file, counted from 1.
//   ODD_TEAR       A process dies after the first part of a `readv` into several places, as in a power cut.
//   ODD_LOG        A file that gets the size of each write.
#undef _FORTIFY_SOURCE

#include <dlfcn.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <mutex>
#include <string>

#define REAL(name) reinterpret_cast<decltype(&(name))>(dlsym(RTLD_NEXT, #name))

namespace {

int setting(const char* name) {
  const char* const value = std::getenv(name);
  return value != nullptr ? static_cast<int>(std::strtol(value, nullptr, 10)) : 0;
}

std::string path_of(int descriptor) {
  std::error_code ignored;
  return std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(descriptor), ignored);
}

bool is_odd(const std::string& path) {
  const char* const folder = std::getenv("ODD_FOLDER");
  return folder != nullptr && path.starts_with(folder);
}

bool has(const char* oddity, int descriptor) { return setting(oddity) != 0 && is_odd(path_of(descriptor)); }

int fail_with(int number) {
  errno = number;
  return -1;
}

void note_change(const std::string& path, std::size_t size = 0) {
  static std::atomic<int> changes{0};
  if (!is_odd(path)) return;
  if (++changes == setting("ODD_KILL_AT")) raise(SIGKILL);
  const char* const log = std::getenv("ODD_LOG");
  if (log == nullptr || size == 0) return;
  const int descriptor = open(log, O_WRONLY | O_APPEND | O_CREAT, 0600);
  dprintf(descriptor, "%zu\n", size);
  close(descriptor);
}

/// The dirty pages of an NFS client, by descriptor and offset.
class page_cache {
 public:
  static page_cache& instance() {
    static auto* const cache = new page_cache;
    return *cache;
  }

  void write(int descriptor, const char* bytes, std::size_t size, off_t offset) {
    constexpr off_t page_size = 4096;
    const std::lock_guard lock(mutex_);
    for (std::size_t done = 0; done < size;) {
      const off_t start = offset / page_size * page_size;
      const auto [place, is_new] = files_[descriptor].try_emplace(start, page_size, '\0');
      std::string& page = place->second;
      if (is_new)
        page.resize(
            static_cast<std::size_t>(std::max(syscall(SYS_pread64, descriptor, page.data(), page_size, start), 0L)));
      const auto within = static_cast<std::size_t>(offset - start);
      const std::size_t count = std::min(size - done, std::size_t{page_size} - within);
      page.resize(std::max(page.size(), within + count));
      page.replace(within, count, bytes + done, count);
      done += count;
      offset += static_cast<off_t>(count);
    }
  }

  /// It takes a while, so that clients which do not wait for each other overlap.
  void write_back(int descriptor) {
    const std::lock_guard lock(mutex_);
    const auto file = files_.extract(descriptor);
    if (!file) return;
    usleep(2000);
    for (const auto& [offset, page] : file.mapped())
      syscall(SYS_pwrite64, descriptor, page.data(), page.size(), offset);
  }

 private:
  std::mutex mutex_;
  std::map<int, std::map<off_t, std::string>> files_;
};

void write_back(int descriptor) {
  if (has("ODD_NFS", descriptor)) page_cache::instance().write_back(descriptor);
}

bool holds_a_removed_file(const std::string& folder) {
  constexpr int most_descriptors = 256;
  for (int descriptor = 0; descriptor < most_descriptors; ++descriptor) {
    const std::string path = path_of(descriptor);
    if (path.starts_with(folder + "/") && path.ends_with(" (deleted)")) return true;
  }
  return false;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

ssize_t pwrite(int descriptor, const void* bytes, size_t size, off_t offset) {
  note_change(path_of(descriptor), size);
  if (!has("ODD_NFS", descriptor)) return REAL(pwrite)(descriptor, bytes, size, offset);
  page_cache::instance().write(descriptor, static_cast<const char*>(bytes), size, offset);
  return static_cast<ssize_t>(size);
}

ssize_t pread(int descriptor, void* bytes, size_t size, off_t offset) {
  write_back(descriptor);
  return REAL(pread)(descriptor, bytes, size, offset);
}

ssize_t copy_file_range(int from, off64_t* from_offset, int to, off64_t* to_offset, size_t size, unsigned flags) {
  note_change(path_of(to), size);
  return REAL(copy_file_range)(from, from_offset, to, to_offset, size, flags);
}

ssize_t readv(int descriptor, const iovec* places, int count) {
  if (setting("ODD_TEAR") == 0 || count < 2) return REAL(readv)(descriptor, places, count);
  const std::string before(static_cast<const char*>(places->iov_base), places->iov_len);
  const ssize_t first = REAL(readv)(descriptor, places, 1);
  if (!std::equal(before.begin(), before.end(), static_cast<const char*>(places->iov_base))) raise(SIGKILL);
  return first + REAL(readv)(descriptor, places + 1, count - 1);
}

int ftruncate(int descriptor, off_t size) noexcept {
  note_change(path_of(descriptor));
  write_back(descriptor);
  return REAL(ftruncate)(descriptor, size);
}

int fsync(int descriptor) {
  note_change(path_of(descriptor));
  write_back(descriptor);
  return REAL(fsync)(descriptor);
}

int close(int descriptor) {
  write_back(descriptor);
  return REAL(close)(descriptor);
}

int rmdir(const char* path) noexcept {
  return setting("ODD_NFS") != 0 && holds_a_removed_file(path) ? fail_with(ENOTEMPTY) : REAL(rmdir)(path);
}

int fstatfs(int descriptor, struct statfs* found) noexcept {
  const int outcome = REAL(fstatfs)(descriptor, found);
  if (has("ODD_NFS", descriptor)) found->f_type = NFS_SUPER_MAGIC;
  return outcome;
}

int fcntl(int descriptor, int command, ...) {
  va_list arguments;
  va_start(arguments, command);
  void* const argument = va_arg(arguments, void*);
  va_end(arguments);
  if (command == F_SETLK || command == F_SETLKW || command == F_OFD_SETLK || command == F_OFD_SETLKW) {
    if (has("ODD_NO_LOCKS", descriptor)) return fail_with(setting("ODD_NO_LOCKS"));
    write_back(descriptor);
  }
  return REAL(fcntl)(descriptor, command, argument);
}

int flock(int descriptor, int operation) noexcept {
  if (has("ODD_NO_LOCKS", descriptor)) return fail_with(setting("ODD_NO_LOCKS"));
  if (!has("ODD_NFS", descriptor)) return REAL(flock)(descriptor, operation);
  struct flock whole{};
  whole.l_type = F_UNLCK;
  if ((operation & LOCK_SH) != 0) whole.l_type = F_RDLCK;
  if ((operation & LOCK_EX) != 0) whole.l_type = F_WRLCK;
  return fcntl(descriptor, (operation & LOCK_NB) != 0 ? F_OFD_SETLK : F_OFD_SETLKW, &whole);
}

void* mmap(void* address, size_t size, int protection, int flags, int descriptor, off_t offset) noexcept {
  if (descriptor < 0 || !has("ODD_NO_MMAP", descriptor))
    return REAL(mmap)(address, size, protection, flags, descriptor, offset);
  errno = ENODEV;
  return MAP_FAILED;
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
