#pragma once

#include "base/machine.hpp"

#include <ferry/options.hpp>

#include <vector>

namespace ferry::detail {

/// Processes that were started with one affinity mask, and so share its cores.
struct core_pool {
  cpu_list cpus;
  int usable_cores = 1;  ///< Fewer than `cpus` under a quota.
  bool has_host = false;
  int targets = 0;
  std::vector<cpu_list> numa_nodes{};  ///< Of the whole machine; empty if unknown.
};

/// The calling thread's cores, with no processes yet.
core_pool own_core_pool(bind_mode mode);

struct core_assignment {
  cpu_list cpus;  ///< Empty to leave the process unbound.
  int cores = 1;  ///< Its share.
};

/// One per process of the pool: the host's first, if it is in the pool.
std::vector<core_assignment> plan_placement(const core_pool& pool, bind_mode mode);

/// Binds the calling thread for a scope, or not at all if it is given no CPUs.
class scoped_binding {
 public:
  explicit scoped_binding(const core_assignment& where);
  scoped_binding(const scoped_binding&) = delete;
  scoped_binding& operator=(const scoped_binding&) = delete;
  ~scoped_binding();

 private:
  cpu_list before_;
};

}  // namespace ferry::detail
