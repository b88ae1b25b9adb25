#include "transport/free_extents.hpp"

#include "base/bits.hpp"

#include <algorithm>
#include <span>

namespace ferry::detail {
template <class Predicate>
std::optional<file_extent> free_extents::take_if(Predicate matches) noexcept {
  for (entry& each : std::span(entries_).first(used_)) {
    for (file_extent seen = each; seen.count != 0 && matches(seen);) {
      if (each.compare_exchange_weak(seen, {})) return seen;
    }
  }
  return std::nullopt;
}

free_extents::entry* free_extents::insert(file_extent added) noexcept {
  for (std::uint64_t place = 0; place < entries_.size(); ++place) {
    std::uint64_t used = place;
    if (used_ == place) used_.compare_exchange_strong(used, place + 1);
    file_extent seen = entries_[place];
    if (seen.count == 0 && entries_[place].compare_exchange_strong(seen, added)) return &entries_[place];
  }
  return nullptr;
}

std::optional<file_extent> free_extents::add(file_extent freed) noexcept {
  const auto is_next_to_it = [&freed](file_extent other) {
    return other.count != 0 && (other.end() == freed.first || other.first == freed.end());
  };
  while (true) {
    while (const std::optional<file_extent> neighbour = take_if(is_next_to_it)) {
      freed = {std::min(freed.first, neighbour->first), freed.count + neighbour->count};
    }
    entry* const place = insert(freed);
    if (place == nullptr) return freed;

    // Another process may have added a neighbour meanwhile. At least one of the two sees the other's.
    const bool is_alone = std::ranges::none_of(std::span(entries_).first(used_), is_next_to_it);
    file_extent own = freed;
    if (is_alone || !place->compare_exchange_strong(own, {})) return std::nullopt;
  }
}

std::optional<file_extent> free_extents::take(std::uint64_t count, std::uint64_t alignment) noexcept {
  const auto needed_of = [=](file_extent range) { return round_up(range.first, alignment) - range.first + count; };
  while (true) {
    entry* best = nullptr;
    file_extent found{};
    for (entry& each : std::span(entries_).first(used_)) {
      const file_extent range = each;
      if (range.count < needed_of(range) || (best != nullptr && range.count >= found.count)) continue;
      best = &each;
      found = range;
    }
    if (best == nullptr) return std::nullopt;
    const auto taken = static_cast<std::uint32_t>(needed_of(found));
    const file_extent rest{found.first + taken, found.count - taken};
    if (best->compare_exchange_strong(found, rest)) return file_extent{found.first, taken};
  }
}

std::optional<file_extent> free_extents::take_ending_at(std::uint64_t end) noexcept {
  return take_if([end](file_extent range) { return range.end() == end; });
}

}  // namespace ferry::detail
