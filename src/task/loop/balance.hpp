#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace ferry::detail {

/// Decides how many targets share the loops over one domain, and in what proportions, from the times that they take.
/// A change costs copies and new plans, so each needs more evidence than the last. It is pure.
class balance {
 public:
  /// `speeds` are the first guess. A part that takes less than `least_seconds` is not worth another target.
  balance(std::vector<double> speeds, double least_seconds);

  /// For the first targets. The others get nothing.
  [[nodiscard]] std::span<const double> weights() const noexcept { return std::span(weights_).first(count_); }

  /// Changes whenever they do.
  [[nodiscard]] std::uint32_t generation() const noexcept { return generation_; }

  /// The times of a loop under the present weights. `least_total` is the least that their sum has been for that loop.
  void learn(std::span<const double> seconds, double least_total);

  /// Goes back to all targets with the same weight, for good. Returns whether that is a change.
  bool spread_evenly();

  /// Has the cuts that follow it made anew, since another takes its place.
  void retire() noexcept { ++generation_; }

 private:
  bool try_another_count();
  bool try_other_weights();
  void start_anew();

  std::vector<double> weights_;
  double least_seconds_;
  std::size_t count_;
  std::uint32_t generation_ = 1;
  bool is_fixed_ = false;

  std::size_t samples_ = 0;      ///< Since the last change.
  double longest_loop_ = 0;      ///< Likewise.
  std::vector<double> window_;   ///< The seconds of each target, in the latest runs.
  std::vector<double> earlier_;  ///< The same for the window before, if that was uneven.
  std::size_t window_samples_ = 0;
  double window_seconds_ = 4e-3;  ///< How long a window is.
};

}  // namespace ferry::detail
