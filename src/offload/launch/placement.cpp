#include "offload/launch/placement.hpp"

#include "base/bits.hpp"

#include <algorithm>
#include <span>

namespace ferry::detail {
namespace {

/// Part `which` of `parts` nearly equal ones; with too few CPUs, one in turn.
cpu_list part_of(std::span<const int> cpus, std::size_t which, std::size_t parts) {
  if (parts > cpus.size()) return {cpus[which % cpus.size()]};
  const std::size_t first = which * cpus.size() / parts;
  const std::span<const int> part = cpus.subspan(first, (which + 1) * cpus.size() / parts - first);
  return {part.begin(), part.end()};
}

void pin_to_cores(const core_pool& pool, std::vector<seat>& seats) {
  const std::span<const int> cpus(pool.cpus.data(), index(pool.usable_cores));
  const bool host_has_own_core = pool.has_host && pool.targets != 0 && seats.size() <= cpus.size();
  const std::size_t first_divided = host_has_own_core ? 1 : 0;
  if (host_has_own_core) seats[0].cpus = {cpus[0]};
  for (std::size_t i = first_divided; i < seats.size(); ++i) {
    seats[i].cpus = part_of(cpus.subspan(first_divided), i - first_divided, seats.size() - first_divided);
  }
  for (seat& each : seats) each.cores = static_cast<int>(each.cpus.size());
}

}  // namespace

std::vector<seat> plan_placement(const core_pool& pool, bind_mode mode) {
  std::vector<seat> seats;
  if (pool.has_host) seats.push_back({{}, pool.usable_cores});
  for (int i = 0; i < pool.targets; ++i) {
    const int share = (i + 1) * pool.usable_cores / pool.targets - i * pool.usable_cores / pool.targets;
    seats.push_back({{}, std::max(share, 1)});
  }
  if (mode == bind_mode::cores) pin_to_cores(pool, seats);
  return seats;
}

scoped_binding::scoped_binding(const seat& where) {
  if (where.cpus.empty()) return;
  before_ = allowed_cpus();
  bind_to(where.cpus);
}

scoped_binding::~scoped_binding() {
  if (!before_.empty()) bind_to(before_);
}

}  // namespace ferry::detail
