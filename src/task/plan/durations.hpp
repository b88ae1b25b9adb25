#pragma once

#include "task/plan/step.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <tuple>
#include <vector>

namespace ferry::detail {

/// Learns how long tasks take, by their type, their size and the model of their worker.
class duration_table {
 public:
  /// For a task of a type that has never run.
  static constexpr double unknown_seconds = 1e-3;

  [[nodiscard]] double expect(const step& task, const worker_description& worker) const noexcept {
    if (task.type >= by_type_.size() || by_type_[task.type].empty()) return unknown_seconds;
    const std::vector<entry>& entries = by_type_[task.type];
    const int size_class = size_class_of(task.bytes);

    // A first run may have loaded a library or built a kernel. A worker that it made look slow must get another chance,
    // so until then any other model's times count for more.
    const auto distance_of = [&](const entry& each) {
      const int trust = each.samples > 1 ? (each.model == worker.model ? 0 : 1) : 2;
      return std::tuple(trust, std::abs(each.size_class - size_class), each.seconds * each.speed);
    };
    const entry& nearest = *std::ranges::min_element(entries, {}, distance_of);
    const double growth =
        nearest.size_class == size_class ? 1 : (static_cast<double>(task.bytes) + 1) / (nearest.bytes + 1);
    return nearest.seconds * growth * nearest.speed / worker.speed;
  }

  void learn(const step& task, const worker_description& worker, double seconds) {
    if (task.type >= by_type_.size()) by_type_.resize(task.type + 1);
    const int size_class = size_class_of(task.bytes);
    for (entry& each : by_type_[task.type]) {
      if (each.model != worker.model || each.size_class != size_class) continue;
      // One task that lost its core for a while must not make the next thousand look slow, but two in a row are news.
      constexpr double most_growth = 4;
      constexpr int samples_remembered = 8;
      const bool is_slow = seconds > most_growth * each.seconds + 1e-6;
      if (is_slow && each.was_slow) each.samples = 1;
      if (!is_slow || each.was_slow) each.seconds += (seconds - each.seconds) / each.samples;
      each.was_slow = is_slow && !each.was_slow;
      each.samples = std::min(each.samples + 1, samples_remembered);
      return;
    }
    by_type_[task.type].push_back({worker.model, size_class, worker.speed, static_cast<double>(task.bytes), seconds});
  }

 private:
  struct entry {
    int model;
    int size_class;
    double speed;
    double bytes;
    double seconds;
    int samples = 1;
    bool was_slow = false;
  };

  /// Two to each power of two.
  static int size_class_of(std::size_t bytes) noexcept {
    const auto width = static_cast<int>(std::bit_width(bytes));
    return width < 2 ? width : 2 * width + static_cast<int>((bytes >> (width - 2)) & 1U);
  }

  std::vector<std::vector<entry>> by_type_;
};

}  // namespace ferry::detail
