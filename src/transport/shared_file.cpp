#include "transport/shared_file.hpp"

#include "base/bits.hpp"
#include "base/machine.hpp"
#include "base/text.hpp"
#include "transport/reservation_table.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>

namespace ferry::detail {
namespace {

// Older headers lack these names.
constexpr int madvise_populate_write = 23;  // Linux 5.14
constexpr int madvise_collapse = 25;        // Linux 6.1

constexpr std::size_t huge_page = shared_file::huge_page;

/// A hint for `mmap`: a free address at which `size` bytes can have huge pages, or null.
void* place_for_huge_pages(std::size_t size) noexcept {
  if (size < huge_page) return nullptr;
  void* const room = mmap(nullptr, size + huge_page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (room == MAP_FAILED) return nullptr;
  munmap(room, size + huge_page);
  const auto address = reinterpret_cast<std::uintptr_t>(room);
  return static_cast<std::byte*>(room) + (round_up(address, huge_page) - address);
}

std::uint64_t file_size_limit() noexcept {
  rlimit limit{};
  return getrlimit(RLIMIT_FSIZE, &limit) == 0 ? limit.rlim_cur : RLIM_INFINITY;
}

error past_file_size_limit() {
  return make_error("shared memory counts as a file, and has reached the limit of ", describe_bytes(file_size_limit()),
                    " on file sizes. Raise it with ulimit -f");
}

int allocate(int descriptor, std::uint64_t offset, std::size_t size) {
  while (fallocate(descriptor, 0, static_cast<off_t>(offset), static_cast<off_t>(size)) != 0) {
    if (errno != EINTR) return errno;
  }
  return 0;
}

}  // namespace

struct shared_file::header {
  std::atomic<std::uint64_t> handed_out;  ///< Bytes after the header.
  reservation_table reservations;
  free_extents released;  ///< In granules.
};

std::unique_ptr<shared_file> shared_file::create() {
  static_assert(sizeof(header) <= granule);
  if (file_size_limit() < granule) throw past_file_size_limit();
  const int descriptor = above_standard_streams(memfd_create("ferry", MFD_CLOEXEC));
  if (descriptor < 0) throw make_error("cannot create shared memory with memfd_create: ", describe_errno(errno));
  std::unique_ptr<shared_file> file(new shared_file(descriptor));
  file->grow_to(granule);
  file->header_ = file->map(0, granule);
  return file;
}

std::unique_ptr<shared_file> shared_file::inherit(int descriptor) {
  std::unique_ptr<shared_file> file(new shared_file(descriptor));
  fcntl(descriptor, F_SETFD, FD_CLOEXEC);
  file->header_ = file->map(0, granule);
  return file;
}

std::unique_ptr<shared_file> shared_file::open(const address& where) {
  const std::string path = concat("/proc/", where.process, "/fd/", where.descriptor);
  struct stat status{};
  if (stat(path.c_str(), &status) != 0 || status.st_dev != where.device || status.st_ino != where.inode) return nullptr;
  const int descriptor = above_standard_streams(::open(path.c_str(), O_RDWR | O_CLOEXEC));
  return descriptor >= 0 ? inherit(descriptor) : nullptr;
}

shared_file::~shared_file() { close(descriptor_); }

shared_file::address shared_file::where() const {
  struct stat status{};
  fstat(descriptor_, &status);
  return {getpid(), descriptor_, status.st_dev, status.st_ino};
}

std::uint64_t shared_file::extend(std::size_t size) {
  if (const std::optional<std::uint64_t> offset = try_extend(size)) return *offset;
  throw past_file_size_limit();
}

std::optional<std::uint64_t> shared_file::try_extend(std::size_t size) {
  size = round_up(std::max<std::size_t>(size, 1), granule);
  const std::size_t alignment = size < huge_page ? granule : huge_page;
  header& shared = *header_.as<header>();
  if (const std::optional<file_extent> reused = shared.released.take(size / granule, alignment / granule)) {
    const std::uint64_t offset = reused->end() * granule - size;
    list_as_free(reused->first * granule, offset);
    return offset;
  }

  take_back_free_end();
  std::uint64_t before = shared.handed_out.load();
  while (true) {
    const std::uint64_t offset = round_up(granule + before, alignment);
    if (offset + size > file_size_limit()) return std::nullopt;
    grow_to(offset + size);  // Growing first keeps `contains` true only of bytes that exist.
    if (!shared.handed_out.compare_exchange_weak(before, offset + size - granule)) continue;
    list_as_free(granule + before, offset);
    return offset;
  }
}

/// So that a part which is too long for the free end of the file starts there all the same.
void shared_file::take_back_free_end() {
  header& shared = *header_.as<header>();
  std::uint64_t handed_out = shared.handed_out.load();
  const std::optional<file_extent> last = shared.released.take_ending_at((granule + handed_out) / granule);
  if (last && !shared.handed_out.compare_exchange_strong(handed_out, last->first * granule - granule)) {
    list_as_free(last->first * granule, last->end() * granule);
  }
}

void shared_file::release(std::uint64_t offset, std::size_t size) {
  size = round_up(size, granule);
  discard(offset, size);
  list_as_free(offset, offset + size);
}

void shared_file::list_as_free(std::uint64_t begin, std::uint64_t end) {
  if (begin == end || end / granule > free_extents::furthest_end) return;
  const std::lock_guard lock(mutex_);
  unlisted_.push_back(
      {static_cast<std::uint32_t>(begin / granule), static_cast<std::uint32_t>((end - begin) / granule)});
  for (; !unlisted_.empty(); unlisted_.pop_back()) {
    const std::optional<file_extent> refused = header_.as<header>()->released.add(unlisted_.back());
    if (!refused) continue;
    unlisted_.back() = *refused;
    return;
  }
}

void shared_file::reserve(std::size_t size) noexcept {
  reservation_table& reservations = header_.as<header>()->reservations;
  if (own_row_ == SIZE_MAX) {
    const std::lock_guard lock(mutex_);
    if (own_row_ == SIZE_MAX) own_row_ = reservations.join(descriptor_);
  }
  reservations.add(own_row_, size);
}

void shared_file::unreserve(std::size_t size) noexcept { header_.as<header>()->reservations.remove(own_row_, size); }

std::size_t shared_file::untouched_here() const noexcept {
  constexpr std::size_t bytes_per_block = 512;
  struct stat status{};
  fstat(descriptor_, &status);
  const std::size_t touched = static_cast<std::size_t>(status.st_blocks) * bytes_per_block;
  const std::size_t reserved = header_.as<header>()->reservations.total(descriptor_, own_row_);
  return reserved - std::min(reserved, touched);
}

/// A neighbour is opened anew each time, since its memory must go when its processes do.
std::size_t shared_file::untouched_reservations() const {
  std::size_t total = untouched_here();
  for (const address& each : neighbours_) {
    if (const std::unique_ptr<shared_file> neighbour = open(each)) total += neighbour->untouched_here();
  }
  return total;
}

void shared_file::grow_to(std::uint64_t size) const {
  // Unlike ftruncate, this cannot shrink a file that another process has just grown.
  if (const int failure = allocate(descriptor_, size - 1, 1)) {
    throw make_error("cannot grow shared memory: ", describe_errno(failure));
  }
}

bool shared_file::contains(std::uint64_t offset, std::size_t size) const noexcept {
  const std::uint64_t end = granule + header_.as<header>()->handed_out.load();
  return offset >= granule && offset <= end && size <= end - offset;
}

mapping shared_file::map(std::uint64_t offset, std::size_t size) const {
  void* data = mmap(place_for_huge_pages(size), size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor_,
                    static_cast<off_t>(offset));
  if (data == MAP_FAILED) {
    throw make_error("cannot map ", describe_bytes(size), " of shared memory: ", describe_errno(errno),
                     ". Check ulimit -v and vm.max_map_count");
  }
  return {data, size};
}

/// Most systems give them unasked only to private memory. A collapse needs one small page in each to start from.
void shared_file::ask_for_huge_pages(std::span<std::byte> mapped) noexcept {
  const std::size_t skipped = (0 - reinterpret_cast<std::uintptr_t>(mapped.data())) % huge_page;
  if (mapped.size() < skipped + huge_page) return;
  const std::span whole_pages = mapped.subspan(skipped, (mapped.size() - skipped) / huge_page * huge_page);
  for (std::size_t offset = 0; offset < whole_pages.size(); offset += huge_page) {
    if (madvise(&whole_pages[offset], 1, madvise_populate_write) != 0) return;
  }
  madvise(whole_pages.data(), whole_pages.size(), madvise_collapse);
}

void shared_file::commit(std::uint64_t offset, const mapping& part) const {
  madvise(part.data(), part.size(), MADV_HUGEPAGE);
  ask_for_huge_pages({part.data(), part.size()});
  if (madvise(part.data(), part.size(), madvise_populate_write) == 0) return;
  if (const int failure = allocate(descriptor_, offset, part.size())) {
    throw make_error("cannot allocate ", describe_bytes(part.size()), ": ", describe_errno(failure));
  }
}

void shared_file::discard(std::uint64_t offset, std::size_t size) const noexcept {
  fallocate(descriptor_, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, static_cast<off_t>(offset),
            static_cast<off_t>(size));
}

}  // namespace ferry::detail
