#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

namespace ferry::detail {

/// How many bytes of a shared file each process has reserved for its users, touched or not. It lies in that file, and
/// starts zeroed.
///
/// A process holds a record lock on the byte with the number of its row. The kernel drops that when the process dies,
/// and the row then counts no more.
class reservation_table {
 public:
  /// Returns the row of this process, which must keep every descriptor of the file open from now on.
  std::size_t join(int file) noexcept {
    const std::size_t row = joined_++ % bytes_.size();
    struct flock held = lock_on(row, F_RDLCK);
    fcntl(file, F_SETLK, &held);
    return row;
  }

  void add(std::size_t row, std::size_t bytes) noexcept { bytes_[row] += bytes; }
  void remove(std::size_t row, std::size_t bytes) noexcept { bytes_[row] -= bytes; }

  /// `own_row` need not be a row.
  [[nodiscard]] std::size_t total(int file, std::size_t own_row) const noexcept {
    std::size_t sum = 0;
    for (std::size_t row = 0; row < std::min<std::size_t>(joined_, bytes_.size()); ++row) {
      const std::size_t bytes = bytes_[row];
      if (bytes != 0 && (row == own_row || is_held_by_another(file, row))) sum += bytes;
    }
    return sum;
  }

 private:
  static struct flock lock_on(std::size_t row, short type) noexcept {
    return {.l_type = type, .l_whence = SEEK_SET, .l_start = static_cast<off_t>(row), .l_len = 1, .l_pid = 0};
  }

  static bool is_held_by_another(int file, std::size_t row) noexcept {
    struct flock wanted = lock_on(row, F_WRLCK);
    return fcntl(file, F_GETLK, &wanted) != 0 || wanted.l_type != F_UNLCK;
  }

  std::atomic<std::size_t> joined_;
  std::array<std::atomic<std::size_t>, 2048> bytes_;
};

}  // namespace ferry::detail
