#include "io/file/draft.hpp"

#include "base/file_replacement.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>

namespace ferry::detail {
namespace {

constexpr std::string_view draft_prefix = "ferry-draft-";

std::filesystem::path folder_for(const std::filesystem::path& destination) { return destination.string() + ".saving"; }
std::filesystem::path journal_for(const std::filesystem::path& file) { return folder_for(file) / "ferry-journal"; }

/// Renaming would replace a device or a read-only file as readily as any other.
std::filesystem::path check_replaceable(const std::filesystem::path& destination) {
  const bool is_there = posix_file::open_if_there(destination, O_RDONLY).has_value();
  if (is_there && ::access(destination.c_str(), W_OK) != 0) throw_file_errno(errno);
  return destination;
}

}  // namespace

void throw_open_elsewhere() { throw file_fault("it is open for writing elsewhere. Close it there first"); }

draft_folder::draft_folder(const std::filesystem::path& destination)
    : path_(folder_for(destination)), lock_(std::in_place, path_) {
  if (const std::vector<patch> patches = unfinished_patches(journal_for(destination), destination); !patches.empty()) {
    const posix_file file(destination, O_RDWR);
    apply_patches(file, patches);
    file.sync();
  }
  unlink(journal_for(destination).c_str());
  follows_a_killed_save_ = remove_drafts();
}

/// NFS keeps a removed file in its folder, under another name, for as long as it is open.
draft_folder::~draft_folder() {
  remove_drafts();
  lock_.reset();
  rmdir(path_.c_str());
}

bool draft_folder::remove_drafts() const noexcept {
  bool has_found = false;
  std::error_code ignored;
  for (std::filesystem::directory_iterator each(path_, ignored), end; each != end; each.increment(ignored)) {
    if (!base_name(each->path().native()).starts_with(draft_prefix)) continue;
    has_found = true;
    unlink(each->path().c_str());
  }
  return has_found;
}

void complete_last_save(const std::string& path) {
  const std::filesystem::path destination = follow_links(path);
  if (unfinished_patches(journal_for(destination), destination).empty()) return;
  const draft_folder completing(destination);
}

std::string draft_folder::new_draft_path() const {
  return path_ / concat(draft_prefix, std::chrono::system_clock::now().time_since_epoch().count());
}

draft::draft(const std::string& path)
    : destination_(check_replaceable(follow_links(path))),
      folder_(destination_),
      previous_(posix_file::open_if_there(destination_, O_RDONLY)),
      path_(folder_.new_draft_path()),
      file_(path_, O_RDWR | O_CREAT | O_EXCL) {
  inherit_permissions(file_.descriptor(), destination_, S_IRUSR | S_IWUSR);  // The targets open it by its name.
}

const posix_file* draft::previous() const { return previous_ && previous_->stamp().size != 0 ? &*previous_ : nullptr; }

bool draft::may_patch_previous() const {
  return previous() != nullptr && previous_->status().st_nlink == 1 && !folder_.follows_a_killed_save();
}

/// Without locks, a save that has stood still for long is taken for dead by the next.
void draft::check_is_not_superseded() const {
  if (::access(path_.c_str(), F_OK) == 0) return;
  throw file_fault("its draft was removed meanwhile, by another save or with the folder ",
                   folder_for(destination_).string(), ". Save again");
}

void draft::commit() const {
  check_is_not_superseded();
  if (const int failure = commit_draft(file_.descriptor(), path_, destination_)) throw_file_errno(failure);
}

void draft::commit_patches(std::span<const patch> patches, std::uint64_t size) const {
  check_is_not_superseded();
  const posix_file original(destination_, O_RDWR);  // Opening it again makes NFS show what the targets have written.
  const struct stat found = original.status();
  if (found.st_ino != previous_->status().st_ino || static_cast<std::uint64_t>(found.st_size) < size ||
      !can_apply(original, patches)) {
    throw file_fault("another program has changed it meanwhile. Save again when nothing else writes to it");
  }
  if (try_to_patch(original, patches)) {
    original.sync();
    unlink(journal_for(destination_).c_str());
    original.resize(size);
    return;
  }
  unlink(journal_for(destination_).c_str());
  if (lock_against_writers(original) == lock_outcome::busy) throw_open_elsewhere();
  file_.reserve(0, size);
  file_.copy_from(original, 0, size);
  apply_patches(file_, patches);
  file_.resize(size);
  commit();
}

bool draft::try_to_patch(const posix_file& original, std::span<const patch> patches) const {
  write_journal(journal_for(destination_), patches);
  if (lock_whole(original, LOCK_EX | LOCK_NB) == lock_outcome::busy) return false;
  const bool is_patched = apply_at_once(original, patches);
  lock_whole(original, LOCK_UN);
  return is_patched;
}

}  // namespace ferry::detail
