#pragma once

#include "io/file/file_locks.hpp"
#include "io/file/patches.hpp"

#include <filesystem>

namespace ferry::detail {

/// The folder `NAME.saving` beside a file, which one save at a time has to itself. It goes with its last user.
/// MPI puts files of its own beside one that it opens, so a single draft file would not do.
class draft_folder {
 public:
  /// Waits for a save that another process is making. Completes the patches of one that a power cut has stopped, and
  /// removes what a killed one has left.
  explicit draft_folder(const std::filesystem::path& destination);
  ~draft_folder();

  /// One that no earlier save has used, whose targets may still be writing.
  [[nodiscard]] std::string new_draft_path() const;

  [[nodiscard]] bool follows_a_killed_save() const noexcept { return follows_a_killed_save_; }

 private:
  /// Returns whether there were any.
  bool remove_drafts() const noexcept;

  std::filesystem::path path_;
  std::optional<folder_lock> lock_;
  bool follows_a_killed_save_ = false;
};

/// Makes a file whole if a power cut has left it with a part of a save's patches.
void complete_last_save(const std::string& path);

/// A new file that takes the place of another in one step, or else vanishes. Failures throw `file_fault`.
class draft {
 public:
  /// If `path` is a symbolic link, the file that it points to is replaced.
  explicit draft(const std::string& path);

  [[nodiscard]] const std::string& path() const noexcept { return path_; }
  [[nodiscard]] const posix_file& file() const noexcept { return file_; }

  [[nodiscard]] const std::filesystem::path& destination() const noexcept { return destination_; }

  /// What is there now, unless that is nothing or an empty file.
  [[nodiscard]] const posix_file* previous() const;

  /// Whether the previous file may be changed instead: no other name shows it, and no killed save's targets can still
  /// be writing to it.
  [[nodiscard]] bool may_patch_previous() const;

  /// Returns when the change would survive a power cut.
  void commit() const;

  /// Commits the previous file with these patches, and cut to that size. That is done in place, unless a program is
  /// reading the file or the patches cannot be applied at once: the draft then becomes a patched copy.
  void commit_patches(std::span<const patch> patches, std::uint64_t size) const;

 private:
  void check_is_not_superseded() const;
  [[nodiscard]] bool try_to_patch(const posix_file& original, std::span<const patch> patches) const;

  std::filesystem::path destination_;
  draft_folder folder_;
  std::optional<posix_file> previous_;
  std::string path_;
  posix_file file_;
};

/// For a file that another program has open for writing.
[[noreturn]] void throw_open_elsewhere();

}  // namespace ferry::detail
