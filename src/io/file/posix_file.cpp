#include "io/file/posix_file.hpp"

#include "base/machine.hpp"

#include <fcntl.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

namespace ferry::detail {
namespace {

const char* remedy_for_errno(int number) noexcept {
  if (number == ENOSPC || number == EDQUOT) return ". Make room for the new data beside the previous";
  if (number == ENOENT || number == ENOTDIR) return ". Check the path";
  if (number == EACCES || number == EPERM) return ". Check the permissions of the file and its folder";
  if (number == EFBIG) return ". Raise `ulimit -f`, or use another file system";
  return "";
}

/// Repeats a system call that a signal has interrupted.
template <class Call>
auto checked_file_call(Call call) {
  while (true) {
    const auto result = call();
    if (result >= 0) return result;
    if (errno != EINTR) throw_file_errno(errno);
  }
}

off_t as_offset(std::uint64_t offset) noexcept { return static_cast<off_t>(offset); }

posix_file existing(std::optional<posix_file> file) {
  if (!file) throw_file_errno(ENOENT);
  return std::move(*file);
}

}  // namespace

void throw_file_errno(int number) { throw file_fault("", describe_errno(number), remedy_for_errno(number)); }

posix_file::posix_file(const std::string& path, int flags) : posix_file(existing(open_if_there(path, flags))) {}

std::optional<posix_file> posix_file::open_if_there(const std::string& path, int flags) {
  const int descriptor = ::open(path.c_str(), flags | O_CLOEXEC | O_NONBLOCK, 0666);  // A pipe would block.
  if (descriptor < 0 && (errno == ENOENT || errno == EEXIST)) return std::nullopt;
  if (descriptor < 0) throw_file_errno(errno);
  posix_file file(above_standard_streams(descriptor));
  const mode_t mode = file.status().st_mode;
  if (S_ISREG(mode)) return file;
  throw file_fault("it is ", S_ISDIR(mode) ? "a folder" : "a pipe or a device", ". Name a regular file");
}

posix_file::~posix_file() {
  if (descriptor_ >= 0) close(descriptor_);
}

struct stat posix_file::status() const {
  struct stat found{};
  checked_file_call([&] { return fstat(descriptor_, &found); });
  return found;
}

file_stamp posix_file::stamp() const {
  const struct stat found = status();
  return {static_cast<std::uint64_t>(found.st_size), found.st_mtim.tv_sec, found.st_mtim.tv_nsec};
}

bool posix_file::is_on_nfs_or_smb() const noexcept {
  constexpr std::uint32_t nfs = 0x6969;
  constexpr std::uint32_t cifs = 0xFF534D42;
  constexpr std::uint32_t smb2 = 0xFE534D42;
  struct statfs found{};
  if (fstatfs(descriptor_, &found) != 0) return false;
  const auto type = static_cast<std::uint32_t>(found.f_type);
  return type == nfs || type == cifs || type == smb2;
}

std::string posix_file::read_start(std::size_t most) const {
  std::string start(std::min<std::uint64_t>(most, stamp().size), '\0');
  read_at(0, std::as_writable_bytes(std::span(start)));
  return start;
}

std::span<std::byte> posix_file::read_up_to_end(std::uint64_t offset, std::span<std::byte> bytes) const {
  while (!bytes.empty()) {
    const auto count = static_cast<std::size_t>(
        checked_file_call([&] { return pread(descriptor_, bytes.data(), bytes.size(), as_offset(offset)); }));
    if (count == 0) break;
    offset += count;
    bytes = bytes.subspan(count);
  }
  return bytes;
}

void posix_file::read_at(std::uint64_t offset, std::span<std::byte> bytes) const {
  if (read_up_to_end(offset, bytes).empty()) return;
  throw file_fault("it was truncated while it was read. Try again when nothing writes to it");
}

void posix_file::read_or_zeros(std::uint64_t offset, std::span<std::byte> bytes) const {
  std::ranges::fill(read_up_to_end(offset, bytes), std::byte{0});
}

void posix_file::write_at(std::uint64_t offset, std::span<const std::byte> bytes) const {
  while (!bytes.empty()) {
    const auto count = static_cast<std::size_t>(
        checked_file_call([&] { return pwrite(descriptor_, bytes.data(), bytes.size(), as_offset(offset)); }));
    offset += count;
    bytes = bytes.subspan(count);
  }
}

/// Some file systems copy by sharing blocks, or on their server.
void posix_file::copy_from(const posix_file& source, std::uint64_t begin, std::uint64_t end) const {
  while (begin < end) {
    off_t from = as_offset(begin);
    off_t to = from;
    const ssize_t count = copy_file_range(source.descriptor_, &from, descriptor_, &to, end - begin, 0);
    if (count <= 0) break;
    begin += static_cast<std::uint64_t>(count);
  }
  for (std::vector<std::byte> piece; begin < end; begin += piece.size()) {
    piece.resize(std::min(end - begin, std::uint64_t{1} << 20U));
    source.read_at(begin, piece);
    write_at(begin, piece);
  }
}

void posix_file::reserve(std::uint64_t offset, std::uint64_t size) const {
  if (fallocate(descriptor_, FALLOC_FL_KEEP_SIZE, as_offset(offset), as_offset(size)) == 0) return;
  if (errno == ENOSPC || errno == EDQUOT || errno == EFBIG) throw_file_errno(errno);
}

void posix_file::resize(std::uint64_t size) const {
  checked_file_call([&] { return ftruncate(descriptor_, as_offset(size)); });
}

void posix_file::start_sync(std::uint64_t offset, std::size_t size) const noexcept {
  sync_file_range(descriptor_, as_offset(offset), as_offset(size), SYNC_FILE_RANGE_WRITE);
}

void posix_file::sync() const {
  checked_file_call([this] { return fsync(descriptor_); });
}

}  // namespace ferry::detail
