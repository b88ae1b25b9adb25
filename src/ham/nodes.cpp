// The nodes of the job, and its explicit start and end.
#include <ferry/collectives.hpp>
#include <ferry/fn.hpp>
#include <ham/offload/nodes.hpp>
#include <ham/offload/start.hpp>

#include <string>
#include <utility>
#include <vector>

namespace ham {
namespace detail {
namespace {

constexpr node_t host_node = 0;

struct node_entry {
  ferry::target target;
  net::node_descriptor description;
};

/// Kept, since a target may ask after its runtime has ended.
struct node_table {
  node_t own = ferry::this_target().info().process;
  std::vector<node_entry> entries;

  node_table() {
    add(ferry::host());
    for (const ferry::target each : ferry::targets()) {
      if (each != ferry::host()) add(each);
    }
  }

  void add(ferry::target target) { entries.push_back({target, net::node_descriptor(target.info().host_name)}); }
};

const node_table& nodes() {
  static const node_table table;
  return table;
}

const node_entry& entry_of(node_t node) {
  const std::vector<node_entry>& entries = nodes().entries;
  if (node >= 0 && std::cmp_less(node, entries.size())) return entries[static_cast<std::size_t>(node)];
  if (node < 0) throw ferry::error("ferry: a node is negative, or a buffer_ptr is null. Nodes count from 0, the host");
  throw ferry::error("ferry: there is no node " + std::to_string(node) + ": the last is " +
                     std::to_string(entries.size() - 1) + ". Set FERRY_TARGETS=" + std::to_string(node) +
                     ", or use mpirun -n " + std::to_string(node + 1L));
}

/// On the heap, so that `exit` does not destroy it under its threads.
ferry::runtime* explicit_runtime = nullptr;

}  // namespace

void learn_nodes() { nodes(); }

ferry::target target_of(node_t node) { return entry_of(node).target; }

}  // namespace detail

namespace offload {

node_t this_node() { return detail::nodes().own; }
std::size_t num_nodes() { return detail::nodes().entries.size(); }
bool is_host() { return is_host(this_node()); }
bool is_host(node_t node) { return node == detail::host_node; }
const node_descriptor& get_node_description(node_t node) { return detail::entry_of(node).description; }

bool ham_init(int* argc, char*** argv) {
  static bool has_started = false;
  if (std::exchange(has_started, true)) throw ferry::error("ferry: ham_init was called twice. Call it once, in main");
  detail::explicit_runtime = new ferry::runtime(*argc, *argv, {.targets_return = true});
  if (detail::explicit_runtime->has_ended()) return false;
  detail::learn_nodes();
  ferry::broadcast(ferry::targets(), ferry::fn<detail::learn_nodes>);
  return true;
}

int ham_finalise() {
  delete std::exchange(detail::explicit_runtime, nullptr);
  return 0;
}

}  // namespace offload
}  // namespace ham
