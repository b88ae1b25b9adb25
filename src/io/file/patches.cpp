#include "io/file/patches.hpp"

#include "base/file_replacement.hpp"
#include "base/system/mapping.hpp"

#include <ferry/detail/message/stream.hpp>

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>

namespace ferry::detail {
namespace {

std::vector<std::byte> bytes_under(const patch& change, const posix_file& file) {
  std::vector<std::byte> found(change.before.size());
  file.read_or_zeros(change.offset, found);
  return found;
}

/// Writes one side of each patch, and returns whether all of that has arrived.
///
/// Linux has no call that writes to several places of a file. But it can read from a pipe into several places of a
/// mapped file, and looks for signals only when the pipe is empty.
bool scatter_into(const mapping& file, std::span<const patch> patches, std::vector<std::byte> patch::* side) {
  std::vector<std::byte> bytes;
  std::vector<iovec> places;
  for (const patch& each : patches) {
    bytes.insert(bytes.end(), (each.*side).begin(), (each.*side).end());
    places.push_back({file.data() + each.offset, (each.*side).size()});
  }
  std::array<int, 2> ends{};
  if (bytes.size() > INT_MAX || pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) != 0) return false;
  const auto size = static_cast<int>(bytes.size());
  if (fcntl(ends[1], F_GETPIPE_SZ) < size) fcntl(ends[1], F_SETPIPE_SZ, size);
  const bool is_whole = ::write(ends[1], bytes.data(), bytes.size()) == size &&
                        readv(ends[0], places.data(), static_cast<int>(places.size())) == size;
  for (const int end : ends) close(end);
  return is_whole;
}

/// Each patch is its offset and its size, then the bytes before and after.
using journal_entry_head = std::array<std::uint64_t, 2>;

std::vector<patch> read_journal(const posix_file& journal) {
  std::vector<patch> patches;
  const std::uint64_t size = journal.stamp().size;
  journal_entry_head head{};
  for (std::uint64_t at = 0; at + sizeof head <= size; at += 2 * head[1]) {
    journal.read_at(at, std::as_writable_bytes(std::span(head)));
    at += sizeof head;
    if (head[1] > (size - at) / 2) return {};
    patch& next =
        patches.emplace_back(patch{head[0], std::vector<std::byte>(head[1]), std::vector<std::byte>(head[1])});
    journal.read_at(at, next.before);
    journal.read_at(at + head[1], next.after);
  }
  return patches;
}

}  // namespace

bool can_apply(const posix_file& file, std::span<const patch> patches) {
  return std::ranges::all_of(patches, [&file](const patch& each) { return bytes_under(each, file) == each.before; });
}

void apply_patches(const posix_file& file, std::span<const patch> patches) {
  for (const patch& each : patches) file.write_at(each.offset, each.after);
}

/// Writing the present bytes first brings the pages in, and finds out whether the disk has room for them.
bool apply_at_once(const posix_file& file, std::span<const patch> patches) {
  if (patches.empty()) return true;
  const std::size_t size = patches.back().offset + patches.back().after.size();
  const mapping mapped(mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file.descriptor(), 0), size);
  if (mapped.data() == nullptr || patches.size() > IOV_MAX) return false;
  madvise(mapped.data(), size, MADV_RANDOM);
  if (!scatter_into(mapped, patches, &patch::before)) return false;
  if (scatter_into(mapped, patches, &patch::after)) return true;
  for (const patch& each : patches) file.write_at(each.offset, each.before);
  return false;
}

void write_journal(const std::filesystem::path& journal, std::span<const patch> patches) {
  memory_writer entries;
  for (const patch& each : patches) {
    const journal_entry_head head{each.offset, each.before.size()};
    entries.put(&head, sizeof head);
    entries.put(each.before.data(), each.before.size());
    entries.put(each.after.data(), each.after.size());
  }
  const posix_file file(journal, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW);
  try {
    file.write_at(0, entries.view());
    file.sync();
  } catch (const file_fault&) {
    unlink(journal.c_str());
    throw;
  }
  sync_folder(journal.parent_path());
  sync_folder(journal.parent_path().parent_path());
}

std::vector<patch> unfinished_patches(const std::filesystem::path& journal, const std::filesystem::path& path) {
  if (::access(journal.c_str(), R_OK) != 0) return {};
  const std::optional<posix_file> file = posix_file::open_if_there(path, O_RDONLY);
  if (!file) return {};
  const std::optional<posix_file> written = posix_file::open_if_there(journal, O_RDONLY | O_NOFOLLOW);
  if (!written) return {};
  // In a shared folder anyone could have put it there.
  const uid_t author = written->status().st_uid;
  const struct stat about_file = file->status();
  if (author != geteuid() && author != about_file.st_uid) return {};

  std::vector<patch> patches = read_journal(*written);
  const auto size = static_cast<std::uint64_t>(about_file.st_size);
  bool has_begun = false;
  bool has_ended = true;
  for (const patch& each : patches) {
    if (each.offset > size || each.after.size() > size - each.offset) return {};
    const std::vector<std::byte> found = bytes_under(each, *file);
    for (std::size_t at = 0; at < found.size(); ++at) {
      if (found[at] != each.before[at] && found[at] != each.after[at]) return {};
    }
    has_begun = has_begun || found != each.before;
    has_ended = has_ended && found == each.after;
  }
  if (!has_begun || has_ended) return {};
  return patches;
}

}  // namespace ferry::detail
