#pragma once

#include "task/plan/step.hpp"

#include <vector>

namespace ferry::detail {

/// Learns how long tasks take, by their type, their size and the model of their worker.
class duration_table {
 public:
  /// For a task of a type that has never run.
  static constexpr double unknown_seconds = 1e-3;

  [[nodiscard]] double expect(const step& task, const worker_description& worker) const noexcept;
  void learn(const step& task, const worker_description& worker, double seconds);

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

  std::vector<std::vector<entry>> by_type_;
};

}  // namespace ferry::detail
