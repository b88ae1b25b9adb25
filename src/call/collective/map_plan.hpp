#pragma once

#include "base/time.hpp"

#include <cstddef>
#include <map>
#include <optional>

namespace ferry::detail {

/// Decides which inputs of a `map` go out next, and how many at once. It sends nothing.
class map_plan {
 public:
  struct portion {
    std::size_t first = 0;
    std::size_t count = 0;
    bool is_suspect = false;  ///< It was running on a target that died, and now runs one input at a time.
    bool is_fresh = false;    ///< Never sent before. The inputs may end within it.
  };

  /// How fast one target gets through inputs.
  class pace {
   public:
    void note(std::size_t count, duration took) noexcept;

    [[nodiscard]] std::size_t batch_size() const noexcept { return batch_size_; }

    /// Whether the gap between two batches would matter, so that the next should be sent ahead.
    [[nodiscard]] bool has_short_batches() const noexcept { return has_short_batches_; }

   private:
    std::size_t batch_size_ = 1;
    bool has_short_batches_ = false;
  };

  explicit map_plan(std::optional<std::size_t> total) : total_(total) {}

  /// What one of `targets` should get, if anything is left. Call `take` before asking again.
  /// When memory is short, `only_from` is the input that holds up the results, and nothing else goes out.
  [[nodiscard]] std::optional<portion> propose(const pace& speed, std::size_t targets,
                                               std::optional<std::size_t> only_from) const;

  /// `count` of the proposed inputs were sent. 0 means that the inputs have ended.
  void take(const portion& proposed, std::size_t count);

  /// These must be sent again.
  void put_back(const portion& undone);

  [[nodiscard]] bool has_nothing_to_send() const noexcept { return again_.empty() && total_ == next_fresh_; }

 private:
  std::optional<std::size_t> total_;
  std::size_t next_fresh_ = 0;
  std::map<std::size_t, portion> again_;  ///< By their first input.
  std::size_t again_count_ = 0;
};

}  // namespace ferry::detail
