#include "io/free_space.hpp"

#include "io/checksum.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

namespace ferry::detail {
namespace {

struct stored_stretch {
  std::uint64_t begin;
  std::uint64_t end;
};

/// It knows its own offset, so a copy that is part of a dataset's elements does not pass for one.
struct free_space_record {
  static constexpr std::array<char, 16> version_1{"ferry free list"};

  [[nodiscard]] std::uint64_t expected_checksum() const { return lookup3(std::as_bytes(std::span(stretches))); }

  std::array<char, 16> signature;
  std::uint64_t offset;
  std::uint64_t checksum;
  std::array<stored_stretch, 254> stretches;
};
static_assert(sizeof(free_space_record) == free_space::record_size);

}  // namespace

free_space free_space::from_record(std::span<const std::byte> record, std::uint64_t offset) {
  free_space_record stored{};
  std::memcpy(&stored, record.data(), std::min(record.size(), sizeof stored));
  free_space found;
  if (stored.signature != free_space_record::version_1 || stored.offset != offset ||
      stored.checksum != stored.expected_checksum()) {
    return found;
  }
  for (const stored_stretch& each : stored.stretches) found.add(each.begin, std::min(each.end, offset));
  return found;
}

std::vector<std::byte> free_space::to_record(std::uint64_t offset) const {
  std::vector<stored_stretch> all;
  all.reserve(end_by_begin_.size());
  for (const auto& [begin, end] : end_by_begin_) all.push_back({begin, end});
  free_space_record stored{free_space_record::version_1, offset, 0, {}};
  std::partial_sort_copy(
      all.begin(), all.end(), stored.stretches.begin(), stored.stretches.end(),
      [](stored_stretch one, stored_stretch other) { return one.end - one.begin > other.end - other.begin; });
  stored.checksum = stored.expected_checksum();
  const auto bytes = std::bit_cast<std::array<std::byte, record_size>>(stored);
  return {bytes.begin(), bytes.end()};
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

std::optional<std::uint64_t> free_space::take(std::uint64_t size) {
  std::optional<stored_stretch> best;
  for (const auto& [begin, end] : end_by_begin_) {
    if (end - begin >= size && (!best || end - begin < best->end - best->begin)) best = {begin, end};
  }
  if (!best) return std::nullopt;
  end_by_begin_.erase(best->begin);
  add(best->begin + size, best->end);
  return best->begin;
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
