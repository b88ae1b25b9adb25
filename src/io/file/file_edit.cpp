#include "io/file/file_edit.hpp"

#include <algorithm>
#include <limits>

namespace ferry::detail {

file_edit::file_edit(const posix_file& file, std::uint64_t end, bool is_draft)
    : file_(file), end_(end), is_draft_(is_draft) {
  unused_at_start_.add(is_draft ? 0 : end, std::numeric_limits<std::uint64_t>::max());
}

void file_edit::read_free_space() {
  std::vector<std::byte> record(free_space::footer_size);
  if (end_ < record.size()) return;
  read(end_ - record.size(), record);
  record.resize(free_space::record_size(record, end_));
  if (record.empty()) return;
  const std::uint64_t offset = end_ - record.size();
  read(offset, record);
  available_ = free_space::from_record(record);
  if (available_.total() == 0) return;
  unused_at_start_.add(available_);
  // Or the record would count again, out of date, if the file ever shrank back to it.
  write(end_ - free_space::footer_size, std::vector<std::byte>(free_space::footer_size));
  release(offset, record.size());
}

void file_edit::write_free_space() {
  available_.add(std::exchange(released_, {}));
  end_ = available_.trim(end_);
  constexpr std::uint64_t least_worth_listing = 4096;
  if (available_.total() < least_worth_listing) return;
  const std::vector<std::byte> record = available_.to_record(end_);
  write(end_, record);
  end_ += record.size();
}

void file_edit::read(std::uint64_t offset, std::span<std::byte> bytes) const {
  file_.read_or_zeros(offset, bytes);
  const auto last = held_back_.lower_bound(offset + bytes.size());
  for (auto each = held_back_.lower_bound(offset); each != last; ++each) bytes[each->first - offset] = each->second;
}

void file_edit::write(std::uint64_t offset, std::span<const std::byte> bytes) {
  const auto next = held_back_.erase(held_back_.lower_bound(offset), held_back_.lower_bound(offset + bytes.size()));
  if (is_unused(offset, bytes.size())) return file_.write_at(offset, bytes);
  std::vector<std::byte> present(bytes.size());
  file_.read_or_zeros(offset, present);
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    if (bytes[at] != present[at]) held_back_.emplace_hint(next, offset + at, bytes[at]);
  }
}

std::uint64_t file_edit::allocate(std::uint64_t size) {
  std::uint64_t offset = end_of_run_;
  if (shortest_run_ == 0 || !available_.take(offset, size)) {
    offset = available_.best_fit(std::max(size, shortest_run_)).value_or(end_);
    if (!available_.take(offset, size)) end_ += size;
  }
  end_of_run_ = offset + size;
  return offset;
}

void file_edit::release(std::uint64_t offset, std::uint64_t size) {
  if (!is_draft_) return released_.add(offset, offset + size);
  available_.add(offset, offset + size);
  end_ = available_.trim(end_);
}

bool file_edit::is_unused(std::uint64_t offset, std::uint64_t size) const {
  return unused_at_start_.contains(offset, offset + size);
}

/// Changes that are close to each other share a patch, unless another process may write between them.
std::vector<patch> file_edit::patches() const {
  constexpr std::uint64_t widest_gap = 64;
  std::vector<patch> found;
  for (const auto& [offset, byte] : held_back_) {
    const std::uint64_t last_end = found.empty() ? 0 : found.back().offset + found.back().after.size();
    const bool is_gap_unused = unused_at_start_.overlaps(last_end, offset);
    if (found.empty() || offset > last_end + widest_gap || is_gap_unused) found.push_back({offset, {}, {}});
    found.back().after.resize(offset + 1 - found.back().offset);
  }
  for (patch& each : found) {
    each.before.resize(each.after.size());
    file_.read_or_zeros(each.offset, each.before);
    read(each.offset, each.after);
  }
  return found;
}

}  // namespace ferry::detail
