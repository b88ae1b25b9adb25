#pragma once

#include "base/machine.hpp"

#include <vector>

namespace ferry::detail {

/// The CPUs of each NUMA node, with the threads of a core side by side. Empty without hwloc.
/// It loads hwloc and scans the machine, which takes milliseconds.
std::vector<cpu_list> find_numa_nodes();

/// A quick test, false where `find_numa_nodes` would give just one.
bool may_have_several_numa_nodes();

}  // namespace ferry::detail
