#pragma once

#include "task/plan/array_record.hpp"

#include <string>
#include <unordered_map>
#include <vector>

namespace ferry::detail {

/// Arrays that have been dropped, and are kept for the next that are made alike. The caller frees those that it gets
/// back, and those that are not kept.
class array_pool {
 public:
  /// What makes arrays alike: the name that the program gave, which may be empty, the extents and the element size.
  struct description {
    bool operator==(const description&) const = default;

    std::string name;
    box whole;
    std::size_t element_size;
  };

  static constexpr double longest_wait = 10;  ///< In seconds.

  /// For a graph whose nodes have so many bytes.
  explicit array_pool(std::size_t memory) noexcept : memory_(memory) {}

  /// Whether one like it has been dropped, which shows that the program makes such arrays again and again.
  [[nodiscard]] bool was_dropped(const description& made) const;

  /// Null if there is none. It is the oldest array of them, so that each step of a program gets the same ones.
  array_record* take(const description& wanted);

  /// Returns whether it has room. There is much more for one that `recurs`, as `was_dropped` said when it was made.
  bool keep(array_record& dropped, description described, bool recurs, double now);

  /// Gives up those that have waited too long, and then those that have waited longest until at most `bytes` are left.
  std::vector<array_record*> trim(std::size_t bytes, double now);

  /// Whether `trim` may find any that has waited too long.
  [[nodiscard]] bool is_due(double now) const noexcept { return bytes_ != 0 && now - oldest_ > longest_wait; }
  [[nodiscard]] std::size_t bytes() const noexcept { return bytes_; }

 private:
  struct spare {
    array_record* array;
    double since;
  };

  struct description_hash {
    std::size_t operator()(const description& described) const noexcept;
  };

  std::size_t memory_;
  std::unordered_map<description, std::vector<spare>, description_hash> spares_;  ///< A list may be empty.
  std::size_t count_ = 0;
  std::size_t bytes_ = 0;
  double oldest_ = 0;  ///< None has been waiting since earlier.
};

}  // namespace ferry::detail
