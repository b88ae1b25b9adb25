#include "io/draft.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>

namespace ferry::detail {
namespace {

constexpr std::string_view draft_prefix = "ferry-draft-";
constexpr const char* draft_lock_name = "ferry-lock";

/// A link may point to a file that is not there yet.
std::filesystem::path follow_links(std::filesystem::path path) {
  constexpr int most_links = 40;
  for (int followed = 0; followed < most_links; ++followed) {
    std::error_code is_no_link;
    const std::filesystem::path pointee = std::filesystem::read_symlink(path, is_no_link);
    if (is_no_link) return path;
    path = path.parent_path() / pointee;
  }
  throw_file_errno(ELOOP);
}

/// Renaming would replace a device or a read-only file as readily as any other.
std::filesystem::path check_replaceable(const std::filesystem::path& destination) {
  const bool is_there = posix_file::open_if_there(destination, O_RDONLY).has_value();
  if (is_there && ::access(destination.c_str(), W_OK) != 0) throw_file_errno(errno);
  return destination;
}

void sync_folder(const std::filesystem::path& folder) noexcept {
  const int descriptor = ::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) return;
  fsync(descriptor);
  close(descriptor);
}

void copy_access_list(const posix_file& from, const posix_file& to) {
  constexpr const char* name = "system.posix_acl_access";
  std::vector<char> list(std::size_t{64} << 10U);
  const ssize_t size = fgetxattr(from.descriptor(), name, list.data(), list.size());
  if (size > 0) fsetxattr(to.descriptor(), name, list.data(), static_cast<std::size_t>(size), 0);
}

}  // namespace

draft_folder::draft_folder(const std::filesystem::path& destination)
    : path_(destination.string() + ".saving"), lock_(take_lock()) {
  remove_drafts();
}

draft_folder::~draft_folder() {
  remove_drafts();
  unlink((path_ / draft_lock_name).c_str());
  rmdir(path_.c_str());
}

/// Whoever held the lock removes it and the folder, so a waiter may wake with a lock on nothing.
posix_file draft_folder::take_lock() const {
  while (true) {
    if (mkdir(path_.c_str(), 0777) != 0 && errno != EEXIST) throw_file_errno(errno);
    std::error_code ignored;
    const std::filesystem::file_status found = std::filesystem::symlink_status(path_, ignored);
    if (std::filesystem::exists(found) && !std::filesystem::is_directory(found)) {
      throw file_fault("", path_.string(), " is in the way of the folder for its draft. Move that away");
    }
    std::optional<posix_file> lock = posix_file::open_if_there(path_ / draft_lock_name, O_RDWR | O_CREAT | O_NOFOLLOW);
    if (!lock) continue;
    const bool has_locks = flock(lock->descriptor(), LOCK_EX) == 0;  // Some parallel file systems have none.
    if (!has_locks || lock->status().st_nlink != 0) return std::move(*lock);
  }
}

void draft_folder::remove_drafts() const noexcept {
  std::error_code ignored;
  for (std::filesystem::directory_iterator each(path_, ignored), end; each != end; each.increment(ignored)) {
    if (base_name(each->path().native()).starts_with(draft_prefix)) unlink(each->path().c_str());
  }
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
  if (!previous_) return;
  const struct stat model = previous_->status();
  // Only root may give a file away, and some file systems have no modes.
  [[maybe_unused]] const bool keeps_group = fchown(file_.descriptor(), model.st_uid, model.st_gid) == 0 ||
                                            fchown(file_.descriptor(), geteuid(), model.st_gid) == 0;
  copy_access_list(*previous_, file_);
  fchmod(file_.descriptor(), (model.st_mode & 0777U) | S_IRUSR | S_IWUSR);
}

const posix_file* draft::previous() const { return previous_ && previous_->stamp().size != 0 ? &*previous_ : nullptr; }

void draft::commit() const {
  file_.sync();
  if (rename(path_.c_str(), destination_.c_str()) != 0) throw_file_errno(errno);
  sync_folder(destination_.parent_path());
}

}  // namespace ferry::detail
