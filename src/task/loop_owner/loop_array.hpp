#pragma once

#include "task/loop/distribution.hpp"
#include "task/plan/array_record.hpp"

#include <deque>
#include <memory>
#include <vector>

namespace ferry::detail {

/// Which elements of an array are poisoned, and by what.
class poison_map {
 public:
  struct part {
    index_set elements;
    shared_failure why;
  };

  [[nodiscard]] bool empty() const noexcept { return parts_.empty(); }
  [[nodiscard]] const std::vector<part>& parts() const noexcept { return parts_; }

  /// Null if none of them is.
  [[nodiscard]] shared_failure find(const index_set& elements) const;

  void add(index_set elements, shared_failure why);
  void remove(const index_set& elements);

 private:
  std::vector<part> parts_;
};

/// An array, as a graph's loops know it. They have it under a *lease* from the task planner, from their first use of it
/// until a task or the owner asks for it. Meanwhile this, and not the planner's directory, says where it is.
struct loop_array {
  struct lease {
    step* planned;
    box changed;  ///< Holds all that others have written since the lease before.
    bool is_granted = false;
    bool has_begun = false;
    bool is_ending = false;
  };

  /// The accesses since the members of each node have last met.
  struct unmet_accesses {
    std::uint64_t meeting = 0;
    std::uint64_t pattern = 0;  ///< Unless it is 0, each has touched only what this gives it.
    bool writes = false;
  };

  explicit loop_array(array_record& planned)
      : record(planned), shape{planned.id, planned.name, planned.whole, planned.element_size, planned.offset} {}

  /// Whether the first lease can be used. If so, it has begun.
  bool try_to_begin(const machine& described, const std::vector<bool>& lost_spaces);

  /// Before that lease ends: tells the directory. `by_node` is what each space will be known to have.
  void write_directory(const std::vector<index_set>& by_node);

  /// The same object for equal distributions, as far as they are recent, so that they can be compared by address.
  shared_distribution intern(distribution made);

  void settle_next() noexcept {
    settled = std::move(unsettled.front());
    unsettled.pop_front();
  }

  // Every loop needs these, so they lie together.
  std::uint64_t version = 0;    ///< Changes when a write is submitted.
  bool has_open_lease = false;  ///< A loop that is submitted now can use its last lease.
  bool is_in_use = false;       ///< Its first lease has begun, and is not ending.
  unmet_accesses unmet;
  shared_distribution present;  ///< After the operations that have been issued. Null if the machine has one space.

  array_record& record;  ///< Valid while it has a lease.
  const array_shape shape;
  box changed;            ///< For the next lease.
  std::size_t loans = 0;  ///< From `borrow`.
  std::deque<lease> leases;
  shared_distribution settled;                ///< As the operations that have retired have left it.
  std::deque<shared_distribution> unsettled;  ///< As each of the others will.
  poison_map poison;
  std::uint64_t last_used = 0;  ///< The number of an operation.

 private:
  void read_directory(const machine& described, const std::vector<bool>& lost_spaces, const box& changed_since);

  std::deque<shared_distribution> recent_;
};

using shared_array = std::shared_ptr<loop_array>;

}  // namespace ferry::detail
