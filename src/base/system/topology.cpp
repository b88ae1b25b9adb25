#include "base/system/topology.hpp"

#include "base/shared_library.hpp"

#ifdef FERRY_HWLOC_LIBRARY
#include <hwloc.h>
#endif

#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>

namespace ferry::detail {

bool may_have_several_numa_nodes() {
  const bool is_described = std::getenv("HWLOC_SYNTHETIC") != nullptr || std::getenv("HWLOC_XMLFILE") != nullptr;
  return is_described || read_file("/sys/devices/system/node/has_cpu").find_first_of("-,") != std::string::npos;
}

#ifdef FERRY_HWLOC_LIBRARY

std::vector<cpu_list> find_numa_nodes() {
  void* const library = open_shared_library(FERRY_HWLOC_LIBRARY, RTLD_LOCAL);
  if (library == nullptr) return {};
#define FERRY_HWLOC(name) reinterpret_cast<decltype(&hwloc_##name)>(dlsym(library, "hwloc_" #name))
  hwloc_topology_t topology = nullptr;
  if (FERRY_HWLOC(topology_init)(&topology) != 0) return {};
  std::vector<cpu_list> nodes;
  if (FERRY_HWLOC(topology_load)(topology) == 0) {
    const auto object_at = FERRY_HWLOC(get_obj_by_depth);
    const auto contains = FERRY_HWLOC(bitmap_isset);
    std::vector<hwloc_obj_t> numa;
    while (hwloc_obj_t node = object_at(topology, HWLOC_TYPE_DEPTH_NUMANODE, static_cast<unsigned>(numa.size()))) {
      numa.push_back(node);
    }
    nodes.resize(numa.size());
    const int cpu_depth = FERRY_HWLOC(get_type_depth)(topology, HWLOC_OBJ_PU);
    for (unsigned number = 0; hwloc_obj_t cpu = object_at(topology, cpu_depth, number); ++number) {
      // Memory of another kind is a second node over the same CPUs, which is left empty.
      const auto home = std::find_if(numa.begin(), numa.end(),
                                     [&](hwloc_obj_t node) { return contains(node->cpuset, cpu->os_index) != 0; });
      if (home != numa.end())
        nodes[static_cast<std::size_t>(home - numa.begin())].push_back(static_cast<int>(cpu->os_index));
    }
  }
  FERRY_HWLOC(topology_destroy)(topology);
#undef FERRY_HWLOC
  return nodes;
}

#else

std::vector<cpu_list> find_numa_nodes() { return {}; }

#endif

}  // namespace ferry::detail
