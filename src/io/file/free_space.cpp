#include "io/file/free_space.hpp"

#include "io/file/checksum.hpp"

#include <ferry/detail/message/codec.hpp>

#include <algorithm>
#include <array>
#include <cstring>
#include <functional>

namespace ferry::detail {
namespace {

struct stored_extent {
  std::uint64_t begin;
  std::uint64_t end;
};

constexpr std::size_t most_extents = 4096;

/// It knows where it ends, so a copy that is part of a dataset's elements does not pass for one.
struct record_footer {
  static constexpr std::array<char, 16> version_1{"ferry free list"};

  std::array<char, 16> signature;
  std::uint64_t end;
  std::uint64_t count;  ///< Of the extents before it.
  std::uint64_t checksum;
};
static_assert(sizeof(record_footer) == free_space::footer_size);

}  // namespace

std::size_t free_space::record_size(std::span<const std::byte> footer, std::uint64_t end) {
  const auto found = from_bytes<record_footer>(footer.data());
  if (found.signature != record_footer::version_1 || found.end != end || found.count > most_extents) return 0;
  const std::size_t size = found.count * sizeof(stored_extent) + footer_size;
  return size <= end ? size : 0;
}

free_space free_space::from_record(std::span<const std::byte> record) {
  const auto footer = from_bytes<record_footer>(record.last(footer_size).data());
  const std::span<const std::byte> listed = record.first(record.size() - footer_size);
  free_space found;
  if (lookup3(listed) != footer.checksum) return found;
  for (std::size_t at = 0; at < listed.size(); at += sizeof(stored_extent)) {
    const auto each = from_bytes<stored_extent>(&listed[at]);
    found.add(each.begin, std::min(each.end, footer.end - record.size()));
  }
  return found;
}

std::vector<std::byte> free_space::to_record(std::uint64_t offset) const {
  std::vector<stored_extent> kept;
  kept.reserve(end_by_begin_.size());
  for (const auto& [begin, end] : end_by_begin_) kept.push_back({begin, end});
  if (kept.size() > most_extents) {
    std::ranges::sort(kept, std::greater<>(), [](stored_extent each) { return each.end - each.begin; });
    kept.resize(most_extents);
  }
  const std::span<const std::byte> listed = std::as_bytes(std::span(kept));
  std::vector<std::byte> record(listed.size() + footer_size);
  const record_footer footer{record_footer::version_1, offset + record.size(), kept.size(), lookup3(listed)};
  std::ranges::copy(listed, record.begin());
  std::memcpy(&record[listed.size()], &footer, sizeof footer);
  return record;
}

void free_space::add(std::uint64_t begin, std::uint64_t end) {
  if (begin >= end) return;
  auto next = end_by_begin_.upper_bound(begin);
  if (next != end_by_begin_.begin() && std::prev(next)->second >= begin) --next;
  for (; next != end_by_begin_.end() && next->first <= end; next = end_by_begin_.erase(next)) {
    begin = std::min(begin, next->first);
    end = std::max(end, next->second);
  }
  end_by_begin_.emplace(begin, end);
}

void free_space::add(const free_space& other) {
  for (const auto& [begin, end] : other.end_by_begin_) add(begin, end);
}

std::optional<std::uint64_t> free_space::best_fit(std::uint64_t size) const {
  std::optional<stored_extent> best;
  for (const auto& [begin, end] : end_by_begin_) {
    if (end - begin >= size && (!best || end - begin < best->end - best->begin)) best = {begin, end};
  }
  return best ? std::optional(best->begin) : std::nullopt;
}

bool free_space::take(std::uint64_t begin, std::uint64_t size) {
  const auto found = end_by_begin_.find(begin);
  if (found == end_by_begin_.end() || found->second - begin < size) return false;
  const std::uint64_t end = found->second;
  end_by_begin_.erase(found);
  add(begin + size, end);
  return true;
}

std::uint64_t free_space::trim(std::uint64_t size) {
  while (!end_by_begin_.empty() && end_by_begin_.rbegin()->second >= size) {
    size = std::min(size, end_by_begin_.rbegin()->first);
    end_by_begin_.erase(std::prev(end_by_begin_.end()));
  }
  return size;
}

bool free_space::contains(std::uint64_t begin, std::uint64_t end) const {
  const auto next = end_by_begin_.upper_bound(begin);
  return next != end_by_begin_.begin() && std::prev(next)->second >= end;
}

bool free_space::overlaps(std::uint64_t begin, std::uint64_t end) const {
  const auto next = end_by_begin_.lower_bound(end);
  return begin < end && next != end_by_begin_.begin() && std::prev(next)->second > begin;
}

std::uint64_t free_space::total() const noexcept {
  std::uint64_t sum = 0;
  for (const auto& [begin, end] : end_by_begin_) sum += end - begin;
  return sum;
}

}  // namespace ferry::detail
