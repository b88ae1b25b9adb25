#include "device/emulated/guarded_memory.hpp"

#include "base/bits.hpp"
#include "base/machine.hpp"
#include "base/text.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstring>

namespace ferry::detail {
namespace {

/// Smaller ones take more faults and more of the process's mappings. With larger ones, more is saved and compared.
constexpr std::size_t largest_region = std::size_t{1} << 20U;

/// For each byte of memory. They leave room for the closed pages, the gaps, and the pages that sparse blocks leave out.
constexpr std::size_t addresses_per_byte = 10;

/// Each may cost the process two mappings, of which Linux allows 65,530.
constexpr std::size_t most_openings = 8192;

mapping reserve_addresses(std::size_t size, int sharing) {
  void* const start = mmap(nullptr, size, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start != MAP_FAILED) return {start, size};
  throw make_error("an emulated GPU cannot reserve ", describe_bytes(size), " of addresses: ", describe_errno(errno),
                   ". Raise ulimit -v");
}

}  // namespace

guarded_memory::guarded_memory(std::size_t capacity)
    : capacity_(capacity),
      open_(reserve_addresses(addresses_per_byte * capacity, MAP_SHARED)),
      guarded_(reserve_addresses(open_.size(), MAP_PRIVATE)),
      saved_(reserve_addresses(capacity, MAP_PRIVATE)),
      flags_(reserve_addresses(open_.size(), MAP_PRIVATE)),
      gaps_{{largest_region, open_.size() - largest_region}} {
  // With an old size of 0, it maps the same pages a second time. UCX replaces the C library's mremap with one that
  // drops the address.
  if (syscall(SYS_mremap, open_.data(), 0L, open_.size(), long{MREMAP_MAYMOVE | MREMAP_FIXED}, guarded_.data()) == -1) {
    throw make_error("an emulated GPU cannot map its memory: ", describe_errno(errno));
  }
  protect_all();
  for (const mapping* each : {&open_, &guarded_}) madvise(each->data(), each->size(), MADV_DONTDUMP);
}

std::byte* guarded_memory::allocate(std::size_t size) {
  size = round_up(size, system_page_size());
  return allocate({size, {{0, size}}});
}

std::byte* guarded_memory::allocate(const sparse_layout& layout) {
  const std::size_t size = layout.backed_size();
  const std::size_t with_guard = layout.size + system_page_size();
  const auto gap = std::ranges::find_if(gaps_, [with_guard](const auto& each) { return each.second >= with_guard; });
  if (size > room() || gap == gaps_.end()) return nullptr;
  const auto [start, gap_size] = *gap;
  gaps_.erase(gap);
  if (gap_size > with_guard) gaps_.emplace(start + with_guard, gap_size - with_guard);
  allocated_ += size;

  const std::lock_guard lock(lock_);
  for (const index_interval& range : layout.backed) {
    for (std::size_t at = range.begin; at < range.end; at += largest_region) {
      regions_.emplace(start + at, region{start + at, std::min(largest_region, range.end - at), at == 0});
    }
  }
  touched_.reserve(std::bit_ceil(regions_.size()));
  written_.reserve(touched_.capacity());
  return guarded_.data() + start;
}

void guarded_memory::free(std::byte* memory, std::size_t size) noexcept {
  size = round_up(size, system_page_size());
  std::size_t start = offset_of(memory);
  close();
  madvise(open_.data() + start, size, MADV_REMOVE);
  madvise(flags_.data() + start, size, MADV_DONTNEED);
  {
    const std::lock_guard lock(lock_);
    const auto beyond = regions_.lower_bound(start + size);
    for (auto each = regions_.lower_bound(start); each != beyond; each = regions_.erase(each)) {
      allocated_ -= each->second.size;
    }
  }

  std::size_t end = start + size + system_page_size();
  if (const auto next = gaps_.extract(end)) end += next.mapped();
  if (const auto after = gaps_.lower_bound(start); after != gaps_.begin()) {
    const auto [earlier_start, earlier_size] = *std::prev(after);
    if (earlier_start + earlier_size == start) start = earlier_start;
  }
  gaps_[start] = end - start;
}

/// Calls `visit(region, flags)` with the flags of as much of the memory as lies in each.
template <class Visitor>
void guarded_memory::for_each_region(std::span<std::byte> memory, Visitor visit) noexcept {
  const std::size_t end = offset_of(memory.data()) + memory.size();
  for (std::size_t offset = offset_of(memory.data()); offset < end;) {
    region* const part = region_at(offset);
    if (part == nullptr) return;
    const std::size_t count = std::min(end, part->offset + part->size) - offset;
    visit(*part, std::span(flags_.data() + offset, count));
    offset += count;
  }
}

/// Whole regions are given back to the system, so that a buffer takes memory only where it is used.
void guarded_memory::zero(std::span<std::byte> memory) noexcept {
  std::byte* const start = unguarded(memory.data());
  const bool starts_a_page = offset_of(memory.data()) % system_page_size() == 0;
  const std::size_t discarded = starts_a_page ? memory.size() / largest_region * largest_region : 0;
  if (discarded != 0) madvise(start, discarded, MADV_REMOVE);
  std::memset(start + discarded, 0, memory.size() - discarded);
  mark_initialised(memory);
  for_each_region(memory, [](region& part, std::span<std::byte> /*flags*/) { part.is_scratch = false; });
}

void guarded_memory::mark_uninitialised(std::span<std::byte> memory) noexcept {
  std::memset(unguarded(memory.data()), static_cast<int>(garbage), memory.size());
  for_each_region(memory, [](region& part, std::span<std::byte> flags) {
    part.is_scratch = part.has_uninitialised = true;
    std::memset(flags.data(), 1, flags.size());
  });
}

void guarded_memory::mark_initialised(std::span<std::byte> memory) noexcept {
  for_each_region(memory, [](const region& part, std::span<std::byte> flags) {
    if (part.has_uninitialised) std::memset(flags.data(), 0, flags.size());
  });
}

guarded_memory::region* guarded_memory::region_at(std::size_t offset) noexcept {
  const auto next = regions_.upper_bound(offset);
  if (next == regions_.begin()) return nullptr;
  region& part = std::prev(next)->second;
  return offset < part.offset + part.size ? &part : nullptr;
}

bool guarded_memory::is_backed(std::span<const std::byte> bytes) noexcept {
  const std::lock_guard lock(lock_);
  const std::size_t end = offset_of(bytes.data()) + bytes.size();
  for (std::size_t offset = offset_of(bytes.data()); offset < end;) {
    const region* const part = region_at(offset);
    if (part == nullptr) return false;
    offset = part->offset + part->size;
  }
  return true;
}

bool guarded_memory::open(const void* address) noexcept {
  const std::lock_guard lock(lock_);
  region* const part = region_at(offset_of(address));
  return part != nullptr && raise_access(*part);
}

void guarded_memory::make_writable(region& part) noexcept {
  const std::lock_guard lock(lock_);
  while (part.state != region::access::writable) raise_access(part);
}

/// A fault does not tell a read from a write on every processor. Two threads that read at once make it writable, which
/// only costs time.
bool guarded_memory::raise_access(region& part) noexcept {
  if (part.state == region::access::closed) {
    part.state = region::access::readable;
    touched_.push_back(&part);
  } else if (part.state == region::access::readable) {
    part.state = region::access::writable;
    part.place = std::exchange(saved_size_, saved_size_ + part.size);
    std::memcpy(saved_.data() + part.place, open_.data() + part.offset, part.size);
    written_.push_back(&part);
  }
  if (++openings_ > most_openings) protect_all();  // The others keep their state, and are opened by their next fault.
  const int protection = part.state == region::access::writable ? PROT_READ | PROT_WRITE : PROT_READ;
  return mprotect(guarded_.data() + part.offset, part.size, protection) == 0;
}

void guarded_memory::protect_all() noexcept {
  mprotect(guarded_.data(), guarded_.size(), PROT_NONE);
  openings_ = 0;
}

void guarded_memory::close() noexcept {
  constexpr std::size_t kept = 16 * largest_region;
  const std::lock_guard lock(lock_);
  if (touched_.empty()) return;
  protect_all();
  for (region* each : touched_) each->state = region::access::closed;
  if (saved_size_ > kept) madvise(saved_.data() + kept, saved_size_ - kept, MADV_DONTNEED);
  touched_.clear();
  written_.clear();
  saved_size_ = 0;
}

std::vector<guarded_memory::region*> guarded_memory::touched() const {
  const std::lock_guard lock(lock_);
  return touched_;
}

std::vector<guarded_memory::region*> guarded_memory::written() const {
  const std::lock_guard lock(lock_);
  return written_;
}

}  // namespace ferry::detail
