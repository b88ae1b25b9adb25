#include <ferry/target.hpp>

#include "offload/engine.hpp"

namespace ferry {
namespace {

const detail::roster& peers() { return detail::engine::current().peers; }

}  // namespace

target_info target::info() const { return peers().info(peers().rank_of(*this)); }

std::vector<target> all_targets() { return peers().cpu_targets(); }

std::vector<target> targets(device kind) {
  std::vector<target> found = all_targets();
  std::erase_if(found, [kind](target each) { return each.kind() != kind; });
  return found;
}

target host() { return peers().target_of(detail::roster::host_rank); }

target this_target() { return peers().target_of(peers().own_rank()); }

}  // namespace ferry
