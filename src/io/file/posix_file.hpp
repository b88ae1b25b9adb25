#pragma once

#include "io/file/stored_array.hpp"

#include <sys/stat.h>

#include <optional>
#include <string>

namespace ferry::detail {

/// Tells a file from another at the same path, on another machine or at another time.
struct file_stamp {
  bool operator==(const file_stamp&) const = default;

  std::uint64_t size = 0;
  std::int64_t modified_second = 0;
  std::int64_t modified_nanosecond = 0;
};

/// Throws a `file_fault` for `errno`.
[[noreturn]] void throw_file_errno(int number);

/// An open regular file. Failures throw `file_fault`.
class posix_file {
 public:
  /// `flags` are those of `open`.
  posix_file(const std::string& path, int flags);

  /// Nothing if it is not there, or with `O_EXCL` if it is.
  static std::optional<posix_file> open_if_there(const std::string& path, int flags);

  posix_file(posix_file&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  posix_file& operator=(posix_file&&) = delete;
  ~posix_file();

  [[nodiscard]] int descriptor() const noexcept { return descriptor_; }
  [[nodiscard]] struct stat status() const;
  [[nodiscard]] file_stamp stamp() const;

  /// Each machine then caches whole pages of it, and sees another's writes only after it opens or locks the file.
  [[nodiscard]] bool is_on_nfs_or_smb() const noexcept;

  /// At most that many bytes.
  [[nodiscard]] std::string read_start(std::size_t most) const;
  void read_at(std::uint64_t offset, std::span<std::byte> bytes) const;

  /// With zeros for what lies past the end.
  void read_or_zeros(std::uint64_t offset, std::span<std::byte> bytes) const;
  void write_at(std::uint64_t offset, std::span<const std::byte> bytes) const;

  /// The bytes from `begin` up to `end`, to the same place.
  void copy_from(const posix_file& source, std::uint64_t begin, std::uint64_t end) const;

  /// Takes room on the disk where the file system can, so that a full one shows at once. The file's size stays.
  void reserve(std::uint64_t offset, std::uint64_t size) const;
  void resize(std::uint64_t size) const;

  /// Lets the disk begin, so that `sync` has less to wait for.
  void start_sync(std::uint64_t offset, std::size_t size) const noexcept;
  void sync() const;

 private:
  explicit posix_file(int descriptor) noexcept : descriptor_(descriptor) {}

  /// Returns what is left of `bytes` at the end of the file.
  [[nodiscard]] std::span<std::byte> read_up_to_end(std::uint64_t offset, std::span<std::byte> bytes) const;

  int descriptor_;
};

}  // namespace ferry::detail
