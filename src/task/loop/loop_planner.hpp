#pragma once

#include "task/loop/distribution.hpp"
#include "task/loop/layers.hpp"
#include "task/loop/member_plan.hpp"

#include <span>
#include <vector>

namespace ferry::detail {

/// What one member does with the elements of one array.
struct demand {
  index_set reads;    ///< They must be up to date first.
  index_set writes;   ///< It may change them.
  index_set owned;    ///< Those of them that no earlier part may change. It ends up with their only valid copy.
  index_set touched;  ///< They need memory.
  std::vector<index_interval> reach;  ///< By layer. Only for an array that is scattered or added to.
};

/// By member, then by array.
using demand_table = std::vector<std::vector<demand>>;

/// By footprint, then by member. Null for one that is not scattered, or has not been inspected.
using row_table = std::vector<std::shared_ptr<const std::vector<named_rows>>>;

struct loop_plan {
  std::vector<member_plan> members;
  std::vector<distribution> after;  ///< By array. Empty if the machine has only one space.
  std::size_t bytes_moved = 0;
};

/// Turns a loop, its cut and the distributions of its arrays into what each member must send, receive and run. It has
/// no state: the same arguments give the same plan.
class loop_planner {
 public:
  /// The members that compute come first. Each node that is not lost needs at least one member.
  loop_planner(const machine& described, std::vector<loop_member> members);

  [[nodiscard]] const std::vector<loop_member>& members() const noexcept { return members_; }
  [[nodiscard]] std::span<const std::size_t> members_in(int space) const noexcept;
  [[nodiscard]] demand_table no_demands(std::size_t arrays) const;

  /// `parts` has a box for each member.
  [[nodiscard]] demand_table demands_of(const loop_description& loop, std::span<const box> parts,
                                        const row_table& rows) const;

  /// Brings each member what it reads. `before` must have the blocks that devices need.
  [[nodiscard]] loop_plan plan_moves(const loop_description& loop, const demand_table& demands,
                                     std::vector<distribution> before) const;

  /// Adds the kernel, and what follows it.
  void add_run(loop_plan& plan, const loop_description& loop, std::span<const box> parts,
               const demand_table& demands) const;

 private:
  void fetch(loop_plan& plan, std::size_t member, std::size_t array, index_set stale, const distribution& before) const;
  [[nodiscard]] std::vector<int> sources_for(int space) const;
  void add_contributions(loop_plan& plan, const loop_description& loop, const demand_table& demands,
                         std::size_t array) const;
  void note_density(loop_plan& plan, const demand_table& demands, std::size_t array) const;
  void find_inside(loop_plan& plan, const loop_description& loop, std::span<const demand> wanted,
                   std::size_t member) const;
  [[nodiscard]] bool is_device(std::size_t member) const noexcept { return members_[member].kind != device::cpu; }

  const machine& machine_;
  std::vector<loop_member> members_;
  std::vector<std::vector<std::size_t>> members_by_space_;
};

}  // namespace ferry::detail
