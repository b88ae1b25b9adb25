#pragma once

#include "task/loop/balance_table.hpp"
#include "task/loop_owner/loop_site.hpp"

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <vector>

namespace ferry::detail {

/// A plan that the members have been sent, with the arrays that it is for.
struct bound_plan {
  std::shared_ptr<const sent_plan> plan;
  std::vector<shared_array> arrays;  ///< Empty if they are those of the loop's site.
};

/// The footprints whose rows an inspection finds, and what its members have found so far.
struct inspection_state {
  std::shared_ptr<site_cut> cut;
  std::vector<std::size_t> footprints;
  std::vector<std::vector<named_rows>> rows;  ///< For each of them, by member.
  std::string flaw;
};

/// Thrown if a loop cannot run, before it has written anything.
struct loop_refusal {
  std::exception_ptr error{};  ///< Null if all the targets that could run it are lost.
};

/// Makes the plans of a graph's loops, and of the operations that serve them, from the present distributions of their
/// arrays. It keeps those that can be used again.
class plan_maker {
 public:
  plan_maker(const machine& described, loop_stream& stream, const std::map<std::uint64_t, shared_array>& arrays)
      : machine_(described), stream_(stream), arrays_(arrays) {}

  /// The next thing to do for a loop: its own run, or first an inspection or an eviction.
  struct next_step {
    enum class sort : std::uint8_t { run, inspection, eviction };

    sort kind;
    bound_plan planned;
    std::unique_ptr<inspection_state> inspection{};
  };

  /// Throws `loop_refusal`, or what a function of `covering` throws.
  next_step plan_for(loop_site& site);

  void note_rows(const loop_site& site, inspection_state& found);

  /// Before a lease ends: brings all elements to nodes, in few boxes. The plan is null if nothing need be done.
  /// Sets what each space will then be known to have.
  bound_plan plan_return(const shared_array& array, bool frees_blocks, std::vector<index_set>& by_node);

 private:
  /// By array of the loop, and space.
  using new_blocks = std::map<std::pair<std::size_t, int>, block_layout>;

  struct eviction {
    shared_array array;
    std::vector<int> spaces;
  };

  using eviction_list = std::map<std::uint64_t, eviction>;  ///< By the array's ID.

  // plan_maker.cpp
  void cut_anew(loop_site& site);
  std::shared_ptr<balance> balance_for(const loop_description& loop, const box& domain,
                                       const std::vector<std::size_t>& members, bool shares_memory);
  std::vector<std::size_t> find_uninspected(const loop_site& site);
  next_step plan_inspection(loop_site& site, std::vector<std::size_t> footprints);
  next_step plan_run(loop_site& site);
  loop_plan plan_moves(const loop_site& site, const demand_table& demands, const new_blocks& allocated);
  std::shared_ptr<const sent_plan> send(loop_plan plan, std::span<const shared_array> arrays,
                                        std::optional<std::uint32_t> type);

  // device_room.cpp

  /// Returns the device that cannot hold its part, if there is one.
  std::optional<std::size_t> find_room(const loop_site& site, const demand_table& demands, new_blocks& allocated,
                                       eviction_list& evicted) const;
  bool find_room_on(std::size_t member, const loop_site& site, const demand_table& demands, new_blocks& allocated,
                    eviction_list& evicted) const;
  next_step make_do_without(loop_site& site, std::size_t member);
  bound_plan plan_eviction(const eviction_list& evicted);
  void demand_on_nodes(demand_table& demands, std::size_t array, const distribution& where, int device);
  loop_plan plan_and_free(const eviction_list& freed, const demand_table& demands);

  const machine& machine_;
  loop_stream& stream_;
  const std::map<std::uint64_t, shared_array>& arrays_;
  balance_table balances_;

  /// By a hash of index key and cut. The last few stay though no site has them, for loops over temporary arrays.
  std::map<std::uint64_t, std::weak_ptr<const std::vector<named_rows>>> rows_;
  std::deque<std::shared_ptr<const std::vector<named_rows>>> recent_rows_;
};

}  // namespace ferry::detail
