#pragma once

#include "task/loop/balance.hpp"
#include "task/loop_owner/loop_array.hpp"
#include "task/loop_owner/loop_stream.hpp"

#include <limits>
#include <memory>
#include <set>
#include <vector>

namespace ferry::detail {

/// What the sites of one kernel share: when to check it.
struct kernel_record {
  /// Whether a new site's first run is checked. It is if its index arrays are new to the kernel. Otherwise only the
  /// first few sites are, since a loop over new arrays or another range in every step would never run at full speed.
  bool admits_check(std::span<const std::uint64_t> index_keys);

  /// Counts a run. Checks are so seldom that they take a hundredth of the time.
  bool is_sample_due() noexcept;

  /// After a checked run has failed, so that a kernel with a fault is never let through.
  void renew_checks() noexcept { checked_sites_ = 0; }

  double cost_of_a_check = 0;  ///< In runs, as far as it is known.

 private:
  std::size_t checked_sites_ = 0;
  std::set<std::uint64_t> checked_indices_;
  std::size_t runs_since_sample_ = 0;
  std::size_t samples_ = 0;
};

/// All that follows from one cut of a site's indices.
struct site_cut {
  struct cached_plan {
    std::vector<shared_distribution> before;
    std::shared_ptr<const sent_plan> plan;
  };

  std::uint32_t stream = 0;
  std::shared_ptr<balance> shares;
  std::uint32_t generation = 0;
  bool is_thin = false;              ///< It follows a much larger domain, and tells nothing of that one's balance.
  std::vector<std::size_t> members;  ///< Those that can run it, in the order of the weights.
  std::vector<box> parts;            ///< By member of the stream.
  std::uint64_t hash = 0;
  std::vector<std::uint64_t> patterns;  ///< By array: as in `loop_array::unmet_accesses`.
  std::vector<double> least_seconds;    ///< Of each of its members, in its last few timed runs.
  std::size_t timed_runs = 0;
  row_table rows;
  demand_table demands;  ///< Empty until they are needed.
  std::vector<cached_plan> plans;
};

/// A loop as it recurs: a kernel, a range and footprints, with any values.
struct loop_site {
  /// Throws `ferry::error` if the loop cannot be. `arrays_of_arguments` has one for each of its arguments.
  loop_site(const outgoing_loop& given, std::span<const shared_array> arrays_of_arguments, std::string name);

  /// Whether none of its index arrays has been written since it was made.
  [[nodiscard]] bool is_current() const noexcept;

  /// What the whole loop may touch through a footprint, and what it may write.
  [[nodiscard]] index_set touched_by(const footprint& used) const;
  [[nodiscard]] index_set written_by(const footprint& used) const;

  loop_description loop;
  std::vector<shared_array> arrays;
  std::vector<bool> writes;                                     ///< By array.
  std::vector<std::pair<std::size_t, std::uint64_t>> versions;  ///< Of its index arrays.
  std::vector<std::uint64_t> index_keys;  ///< By footprint: equal for those that name the same rows. 0 if it is a box.
  std::uint32_t type = 0;
  device_set kinds = 0;
  kernel_record* kernel = nullptr;
  std::uint64_t last_used = 0;

  bool is_admitted = false;  ///< It has been planned, and so will not be refused.
  bool needs_check = true;
  bool awaits_first_check = false;
  std::size_t runs = 0;
  double checked_seconds = 0;
  double least_seconds = std::numeric_limits<double>::infinity();  ///< Of all parts together.
  std::shared_ptr<site_cut> cut;

 private:
  std::size_t add_footprint(footprint added);
  void check_union(const footprint& member) const;
  void check_bounds(const footprint& used) const;
  void check_aliases();
};

}  // namespace ferry::detail
