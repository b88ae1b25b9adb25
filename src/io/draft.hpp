#pragma once

#include "io/posix_file.hpp"

#include <filesystem>

namespace ferry::detail {

/// The folder `NAME.saving` beside a file, which one save at a time has to itself. It goes with its last user.
/// MPI puts files of its own beside one that it opens, so a single draft file would not do.
class draft_folder {
 public:
  /// Waits for a save that another process is making, and removes what a killed one has left.
  explicit draft_folder(const std::filesystem::path& destination);
  draft_folder(const draft_folder&) = delete;
  draft_folder& operator=(const draft_folder&) = delete;
  ~draft_folder();

  /// One that no earlier save has used, whose targets may still be writing.
  [[nodiscard]] std::string new_draft_path() const;

 private:
  [[nodiscard]] posix_file take_lock() const;
  void remove_drafts() const noexcept;

  std::filesystem::path path_;
  posix_file lock_;
};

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

  /// Returns when the change would survive a power cut.
  void commit() const;

 private:
  std::filesystem::path destination_;
  draft_folder folder_;
  std::optional<posix_file> previous_;
  std::string path_;
  posix_file file_;
};

}  // namespace ferry::detail
