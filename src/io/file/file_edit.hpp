#pragma once

#include "io/file/free_space.hpp"
#include "io/file/patches.hpp"

#include <map>

namespace ferry::detail {

/// A file as it is going to be, and the allocation of its space.
///
/// What is written to space that the file does not use goes to the disk. Any other change is held back, and comes out
/// as a patch, so the file stays valid and as it was until the patches are applied. For the same reason space that is
/// released serves only later edits. In a draft, which nobody reads, nothing is held back.
class file_edit {
 public:
  /// `end` is where the used part of the file ends.
  file_edit(const posix_file& file, std::uint64_t end, bool is_draft);

  /// Takes over the free space that the last edit has recorded at the end, if nothing has been put behind that.
  void read_free_space();

  /// The last change to the file's space. It may move the end either way.
  void write_free_space();

  void read(std::uint64_t offset, std::span<std::byte> bytes) const;
  void write(std::uint64_t offset, std::span<const std::byte> bytes);

  /// From now on allocations follow each other, in extents of at least that size. What is released together later on
  /// then leaves a few long extents, not many short ones.
  void allocate_in_runs_of(std::uint64_t size) noexcept { shortest_run_ = size; }

  std::uint64_t allocate(std::uint64_t size);
  void release(std::uint64_t offset, std::uint64_t size);

  /// Whether those bytes may be written on the disk at once.
  [[nodiscard]] bool is_unused(std::uint64_t offset, std::uint64_t size) const;

  [[nodiscard]] std::uint64_t end() const noexcept { return end_; }
  void set_end(std::uint64_t end) noexcept { end_ = end; }

  [[nodiscard]] std::vector<patch> patches() const;

 private:
  const posix_file& file_;
  std::uint64_t end_;
  bool is_draft_;
  std::uint64_t shortest_run_ = 0;
  std::uint64_t end_of_run_ = 0;
  free_space unused_at_start_;
  free_space available_;
  free_space released_;
  std::map<std::uint64_t, std::byte> held_back_;  ///< Only bytes that differ from the disk's, which are few.
};

}  // namespace ferry::detail
