#include "task/loop/balance.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace ferry::detail {
namespace {

double mean_of(const std::vector<double>& seconds) noexcept {
  return std::accumulate(seconds.begin(), seconds.end(), 0.0) / static_cast<double>(seconds.size());
}

}  // namespace

balance::balance(std::vector<double> speeds, double least_seconds)
    : weights_(std::move(speeds)), least_seconds_(least_seconds), count_(weights_.size()), window_(count_) {}

void balance::learn(std::span<const double> seconds, double least_total) {
  if (is_fixed_) return;
  ++samples_;
  ++window_samples_;
  longest_loop_ = std::max(longest_loop_, least_total);
  for (std::size_t part = 0; part < count_; ++part) window_[part] += seconds[part];
  if (try_another_count() || try_other_weights()) start_anew();
}

bool balance::try_another_count() {
  const double worthwhile = std::clamp(longest_loop_ / least_seconds_, 1.0, static_cast<double>(weights_.size()));
  const auto wanted = static_cast<std::size_t>(worthwhile);
  const bool is_time_to_shrink = samples_ >= std::size_t{4} << std::min(generation_ - 1, 16U);
  const bool grows = wanted > count_ && (wanted >= 2 * count_ || wanted == weights_.size());
  if (grows || (is_time_to_shrink && 2 * wanted <= count_)) {
    count_ = wanted;
    return true;
  }
  return false;
}

/// A target must be slow in two windows in a row.
bool balance::try_other_weights() {
  constexpr double tolerance = 1.12;
  constexpr double most_change = 16;
  constexpr std::size_t least_samples = 2;
  if (window_samples_ < least_samples || std::ranges::max(window_) < window_seconds_) return false;
  const std::vector<double> latest = std::exchange(window_, std::vector<double>(count_));
  const std::vector<double> earlier = std::exchange(earlier_, latest);
  window_samples_ = 0;
  if (earlier.empty()) return false;

  // How much each is slower or quicker than the mean in both.
  const double latest_mean = mean_of(latest);
  const double earlier_mean = mean_of(earlier);
  std::vector<double> slowness(count_);
  for (std::size_t part = 0; part < count_; ++part) {
    const auto [low, high] = std::minmax({latest[part] / latest_mean, earlier[part] / earlier_mean});
    slowness[part] = latest[part] == 0 ? 1 : std::clamp(1.0, low, high);
  }
  if (std::ranges::max(slowness) < tolerance) return false;
  for (std::size_t part = 0; part < count_; ++part) weights_[part] /= std::max(slowness[part], 1 / most_change);
  window_seconds_ *= 2;
  return true;
}

bool balance::spread_evenly() {
  if (std::exchange(is_fixed_, true)) return false;
  std::ranges::fill(weights_, 1.0);
  count_ = weights_.size();
  start_anew();
  return true;
}

void balance::start_anew() {
  ++generation_;
  samples_ = window_samples_ = 0;
  longest_loop_ = 0;
  window_.assign(count_, 0);
  earlier_.clear();
}

}  // namespace ferry::detail
