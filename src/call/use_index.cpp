#include "call/use_index.hpp"

#include "base/bits.hpp"
#include "call/call_job.hpp"
#include "memory/hazard_tracker.hpp"

namespace ferry::detail {
namespace {

std::uint64_t use_group(const resource& what, std::uint64_t group, bool is_write) noexcept {
  return mix(mix(resource_hash()(what), group), is_write ? 1 : 0);
}

}  // namespace

void use_index::add(const call_job& call, std::uint64_t group) {
  for (const buffer_use& use : call.uses) {
    if (use.where.size == 0) continue;
    places_.emplace(&call, uses_.insert(use_group(use.where.buffer, group, writes(use)), use.where, {&call, &use}));
  }
}

void use_index::remove(const call_job& call) noexcept {
  const auto [first, last] = places_.equal_range(&call);
  for (auto each = first; each != last; ++each) uses_.erase(each->second);
  places_.erase(first, last);
}

bool use_index::has_conflict(const buffer_use& use, std::uint64_t group,
                             const std::function<bool(const call_job&)>& wanted) {
  if (places_.empty()) return false;
  const auto is_found = [&](const entry& other) { return conflict(*other.use, use) && wanted(*other.call); };
  return uses_.find_overlap(use_group(use.where.buffer, group, true), use.where, is_found) ||
         (writes(use) && uses_.find_overlap(use_group(use.where.buffer, group, false), use.where, is_found));
}

}  // namespace ferry::detail
