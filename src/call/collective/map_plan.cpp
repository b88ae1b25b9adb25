#include "call/collective/map_plan.hpp"

#include <algorithm>

namespace ferry::detail {
namespace {

/// Long enough to make a message and a wake-up negligible, and short enough to balance.
constexpr duration batch_time = 10ms;
constexpr double fastest_growth = 8;

}  // namespace

void map_plan::pace::note(std::size_t count, duration took) noexcept {
  const double fitting = static_cast<double>(count) * (batch_time / std::chrono::duration<double>(took + 1ns));
  const double largest = fastest_growth * static_cast<double>(std::max(count, batch_size_ / 8));
  batch_size_ = static_cast<std::size_t>(std::clamp(fitting, 1.0, std::max(largest, 1.0)));
  has_short_batches_ = took < 20 * batch_time;
}

std::optional<map_plan::portion> map_plan::propose(const pace& speed, std::size_t targets,
                                                   std::optional<std::size_t> only_from) const {
  std::size_t count = speed.batch_size();
  if (total_) {  // Batches shrink towards the end, so that the targets finish together.
    const std::size_t left = *total_ - next_fresh_ + again_count_;
    count = std::clamp<std::size_t>(left / (4 * targets), 1, count);
  }
  if (!again_.empty()) {
    const portion& oldest = again_.begin()->second;
    if (only_from && only_from != oldest.first) return std::nullopt;
    return portion{oldest.first, oldest.is_suspect ? 1 : std::min(count, oldest.count), oldest.is_suspect, false};
  }
  if (only_from || total_ == next_fresh_) return std::nullopt;
  return portion{next_fresh_, count, false, true};
}

void map_plan::take(const portion& proposed, std::size_t count) {
  if (proposed.is_fresh) {
    next_fresh_ += count;
    if (count == 0) total_ = next_fresh_;
    return;
  }
  const portion whole = again_.extract(proposed.first).mapped();
  again_count_ -= whole.count;
  put_back({whole.first + count, whole.count - count, whole.is_suspect});
}

void map_plan::put_back(const portion& undone) {
  if (undone.count == 0) return;
  again_.emplace(undone.first, undone);
  again_count_ += undone.count;
}

}  // namespace ferry::detail
