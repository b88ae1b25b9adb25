#include "task/plan/array_pool.hpp"

#include "base/bits.hpp"

#include <algorithm>

namespace ferry::detail {
namespace {

std::size_t bytes_of(const array_record& array) noexcept { return array.bytes_of(array.whole); }

}  // namespace

std::size_t array_pool::description_hash::operator()(const description& described) const noexcept {
  return mix(mix(std::hash<std::string>()(described.name), described.whole.size()), described.element_size);
}

bool array_pool::was_dropped(const description& made) const { return spares_.contains(made); }

array_record* array_pool::take(const description& wanted) {
  const auto found = spares_.find(wanted);
  if (found == spares_.end() || found->second.empty()) return nullptr;
  std::vector<spare>& alike = found->second;
  const auto first = std::ranges::min_element(alike, {}, [](const spare& each) { return each.array->id; });
  array_record* const taken = first->array;
  alike.erase(first);
  --count_;
  bytes_ -= bytes_of(*taken);
  return taken;
}

/// A new array is refused rather than an old one given up, since a step that makes more than there is room for would
/// otherwise find none of its own.
bool array_pool::keep(array_record& dropped, description described, bool recurs, double now) {
  constexpr std::size_t most_descriptions = 8192;
  if (spares_.size() >= most_descriptions) std::erase_if(spares_, [](const auto& each) { return each.second.empty(); });
  std::vector<spare>& alike = spares_[std::move(described)];

  const std::size_t most_arrays = recurs ? 2048 : 512;
  const std::size_t most_bytes = recurs ? memory_ / 4 : std::min(memory_ / 64, std::size_t{256} << 20U);
  const std::size_t bytes = bytes_of(dropped);
  if (bytes == 0 || count_ >= most_arrays || bytes_ + bytes > most_bytes) return false;
  if (count_++ == 0) oldest_ = now;
  bytes_ += bytes;
  alike.push_back({&dropped, now});
  return true;
}

std::vector<array_record*> array_pool::trim(std::size_t bytes, double now) {
  if (bytes_ <= bytes && !is_due(now)) return {};
  std::vector<std::pair<spare, std::vector<spare>*>> by_age;
  for (auto& [described, alike] : spares_) {
    for (const spare& each : alike) by_age.emplace_back(each, &alike);
  }
  std::ranges::sort(by_age, {}, [](const auto& each) { return std::pair(each.first.since, each.first.array->id); });

  std::vector<array_record*> unwanted;
  for (const auto& [each, alike] : by_age) {
    oldest_ = each.since;
    if (bytes_ <= bytes && now - each.since <= longest_wait) break;
    alike->erase(std::ranges::find(*alike, each.array, &spare::array));
    --count_;
    bytes_ -= bytes_of(*each.array);
    unwanted.push_back(each.array);
  }
  return unwanted;
}

}  // namespace ferry::detail
