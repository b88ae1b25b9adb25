#include "memory/array_failures.hpp"

#include "memory/hazard_tracker.hpp"
#include "runtime/errors/uncollected.hpp"

#include <algorithm>

namespace ferry::detail {

bool array_failures::watch(std::uint32_t request, std::span<const buffer_use> uses) {
  bool writes_an_array = false;
  for (const buffer_use& use : uses) {
    if (use.how != access::shared_write) continue;
    watched_[request].push_back(use);
    writes_an_array = true;
  }
  return writes_an_array;
}

void array_failures::on_failure(std::uint32_t request, const std::exception_ptr& error) {
  const auto found = watched_.find(request);
  if (found == watched_.end() || !mark_of(error) || is_cancellation(error)) return;
  for (const buffer_use& written : found->second) failures_.push_back({written, error});
  if (failures_.size() > next_trim_) forget_collected();
}

std::exception_ptr array_failures::error_of_reading(std::span<const buffer_use> uses) {
  if (failures_.empty()) return nullptr;
  forget_collected();
  std::exception_ptr first;
  for (const failure& each : failures_) {
    const auto reads_it = [&each](const buffer_use& use) {
      return use.how == access::read && conflict(use, each.written);
    };
    if (std::none_of(uses.begin(), uses.end(), reads_it)) continue;
    if (!first) first = each.error;
    if (each.error != first) note_collected(mark_of(each.error));
  }
  return first;
}

void array_failures::forget_collected() {
  std::erase_if(failures_, [](const failure& each) { return is_collected(mark_of(each.error)); });
  next_trim_ = 2 * failures_.size();
}

}  // namespace ferry::detail
