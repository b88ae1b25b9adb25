#include "task/loop_owner/site_table.hpp"

#include <algorithm>
#include <functional>
#include <string_view>

namespace ferry::detail {

std::size_t site_table::key_hash::operator()(const key& words) const noexcept {
  return std::hash<std::string_view>()({reinterpret_cast<const char*>(words.data()), words.size() * sizeof(words[0])});
}

/// The kernel's handler stands for all that its types say.
void site_table::make_key(const outgoing_loop& given, std::span<const std::uint64_t> arrays) {
  const auto add_axes = [this](std::span<const index_interval> axes) {
    for (const index_interval& axis : axes) {
      key_.push_back(axis.begin);
      key_.push_back(axis.end);
    }
  };
  key_.clear();
  key_.push_back(reinterpret_cast<std::uintptr_t>(given.callable.entry));
  add_axes(given.indices.axes());
  key_.insert(key_.end(), arrays.begin(), arrays.end());
  for (const loop_argument& each : std::span(given.arguments, given.argument_count)) {
    key_.push_back(static_cast<std::uint64_t>(each.kind) | static_cast<std::uint64_t>(each.access) << 8U |
                   (each.is_periodic ? 1U : 0U) << 16U | each.widths.size() << 24U | each.indices << 32U);
    add_axes(each.part.axes);
    for (const std::size_t width : each.widths) key_.push_back(width);
    if (each.cover == nullptr) continue;
    key_.push_back(reinterpret_cast<std::uintptr_t>(each.cover));
    const bytes_view state = given.covers.view().subspan(each.cover_state.begin, each.cover_state.size());
    if (!given.indices.empty()) add_axes(each.cover(state, given.indices).axes());  // It may read a global.
  }
  for (const std::byte each : given.covers.view()) key_.push_back(static_cast<std::uint64_t>(each));
}

std::shared_ptr<loop_site> site_table::find(const outgoing_loop& given, std::span<const std::uint64_t> arrays) {
  make_key(given, arrays);
  const auto found = sites_.find(key_);
  if (found == sites_.end() || !found->second->is_current()) return nullptr;
  found->second->last_used = ++uses_;
  return found->second;
}

void site_table::add(const std::shared_ptr<loop_site>& site) {
  constexpr std::size_t most_sites = 4096;
  if (sites_.size() >= most_sites) {
    std::vector<std::uint64_t> uses;
    uses.reserve(sites_.size());
    for (const auto& [words, each] : sites_) uses.push_back(each->last_used);
    std::ranges::nth_element(uses, uses.begin() + most_sites / 2);
    std::erase_if(sites_,
                  [middle = uses[most_sites / 2]](const auto& each) { return each.second->last_used < middle; });
  }
  site->kernel = &kernels_[site->type];
  site->needs_check = site->kernel->admits_check(site->index_keys);
  site->last_used = ++uses_;
  sites_[key_] = site;
}

void site_table::drop(const loop_array& array) {
  std::erase_if(sites_, [&array](const auto& each) {
    return std::ranges::find(each.second->arrays, &array, [](const shared_array& used) { return used.get(); }) !=
           each.second->arrays.end();
  });
}

}  // namespace ferry::detail
