#include "runtime/launch/placement.hpp"

#include "base/bits.hpp"
#include "base/system/topology.hpp"

#include <algorithm>
#include <span>

namespace ferry::detail {
namespace {

/// Part `which` of `parts` nearly equal ones. With too few items, each is one item, and they are spread evenly.
template <class T>
std::span<const T> part_of(const std::vector<T>& items, std::size_t which, std::size_t parts) {
  const std::size_t first = which * items.size() / parts;
  return std::span(items).subspan(first, std::max<std::size_t>((which + 1) * items.size() / parts - first, 1));
}

/// The pool's CPUs by NUMA node, with no empty node.
std::vector<cpu_list> usable_nodes(const core_pool& pool) {
  std::vector<cpu_list> nodes = pool.numa_nodes;
  std::size_t covered = 0;
  for (cpu_list& node : nodes) {
    std::erase_if(node, [&pool](int cpu) { return !std::binary_search(pool.cpus.begin(), pool.cpus.end(), cpu); });
    covered += node.size();
  }
  std::erase_if(nodes, [](const cpu_list& node) { return node.empty(); });
  return covered == pool.cpus.size() ? nodes : std::vector<cpu_list>{pool.cpus};
}

cpu_list joined(std::span<const cpu_list> nodes) {
  cpu_list cpus;
  for (const cpu_list& node : nodes) cpus.insert(cpus.end(), node.begin(), node.end());
  return cpus;
}

void pin_to_cores(const core_pool& pool, std::span<core_assignment> assignments) {
  const cpu_list in_order = joined(usable_nodes(pool));
  cpu_list cpus;
  for (std::size_t i = 0; i < index(pool.usable_cores); ++i)
    cpus.push_back(part_of(in_order, i, index(pool.usable_cores))[0]);

  if (assignments.size() > cpus.size()) {
    for (std::size_t i = 0; i < assignments.size(); ++i) assignments[i] = {{cpus[i % cpus.size()]}, 1};
    return;
  }
  if (pool.has_host && pool.targets != 0) {
    assignments[0] = {{cpus[0]}, 1};
    assignments = assignments.subspan(1);
    cpus.erase(cpus.begin());
  }
  for (std::size_t i = 0; i < assignments.size(); ++i) {
    const std::span<const int> own = part_of(cpus, i, assignments.size());
    assignments[i] = {{own.begin(), own.end()}, static_cast<int>(own.size())};
  }
}

/// Each target gets whole nodes, in proportion to their CPUs, and the kernel places it within them.
void spread_over_nodes(const core_pool& pool, std::span<core_assignment> targets) {
  const std::vector<cpu_list> nodes = usable_nodes(pool);
  if (nodes.size() < 2 || targets.size() < 2) return;
  std::vector<std::size_t> node_of_cpu;
  for (std::size_t node = 0; node < nodes.size(); ++node)
    node_of_cpu.insert(node_of_cpu.end(), nodes[node].size(), node);
  for (std::size_t i = 0; i < targets.size(); ++i) {
    const std::span<const std::size_t> share = part_of(node_of_cpu, i, targets.size());
    targets[i].cpus = joined(std::span(nodes).subspan(share.front(), share.back() - share.front() + 1));
  }
}

}  // namespace

core_pool own_core_pool(bind_mode mode) {
  const bool needs_topology =
      mode == bind_mode::cores || (mode == bind_mode::automatic && may_have_several_numa_nodes());
  core_pool pool{allowed_cpus(), usable_cores()};
  if (needs_topology && pool.cpus.size() > 1) pool.numa_nodes = find_numa_nodes();
  return pool;
}

std::vector<core_assignment> plan_placement(const core_pool& pool, bind_mode mode) {
  std::vector<core_assignment> assignments;
  if (pool.has_host) assignments.push_back({{}, pool.usable_cores});
  for (int i = 0; i < pool.targets; ++i) {
    const int share = (i + 1) * pool.usable_cores / pool.targets - i * pool.usable_cores / pool.targets;
    assignments.push_back({{}, std::max(share, 1)});
  }
  if (mode == bind_mode::cores) pin_to_cores(pool, assignments);
  if (mode == bind_mode::automatic) spread_over_nodes(pool, std::span(assignments).last(index(pool.targets)));
  return assignments;
}

scoped_binding::scoped_binding(const core_assignment& where) {
  if (where.cpus.empty()) return;
  before_ = allowed_cpus();
  bind_to(where.cpus);
}

scoped_binding::~scoped_binding() {
  if (!before_.empty()) bind_to(before_);
}

}  // namespace ferry::detail
