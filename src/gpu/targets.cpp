#include <ferry/target.hpp>

#include "base/text.hpp"
#include "device/back_ends.hpp"
#include "gpu/service.hpp"

#include <algorithm>

namespace ferry {
namespace {

const detail::process_table& peers() { return detail::runtime_context::current().peers; }

const detail::device_listing& listing_of(device kind) {
  return detail::service_of<detail::gpu_service>().directory.list(kind);
}

target as_target(const detail::assigned_device& found, device kind) {
  return peers().target_of(found.rank, detail::unit_for(kind, found.ordinal));
}

[[noreturn]] void throw_no_local_target(device kind, const detail::device_listing& listing) {
  const std::string node = peers().info(peers().own_rank()).host_name;
  std::string causes;
  for (const std::string& each : listing.obstacles) {
    if (each.starts_with(node + ":")) causes += each.substr(node.size());
  }
  const char* const remedy = listing.devices.empty()
                                 ? "To fall back on the CPU, test whether ferry::targets(kind) is empty"
                                 : "Take one of another node from ferry::targets(kind)";
  throw detail::make_error("process ", peers().own_rank(), " has no ", name_of(kind), " target on its node, ", node,
                           causes, ". ", remedy);
}

}  // namespace

target_info target::info() const {
  target_info about = peers().info(peers().rank_of(*this));
  if (kind() == device::cpu) return about;
  for (const detail::assigned_device& each : listing_of(kind()).devices) {
    if (as_target(each, kind()) != *this) continue;
    const detail::device_description& found = each.description;
    return {about.host_name, found.cores, found.memory, found.isa, found.name, about.process};
  }
  throw detail::make_error("target ", id(), " does not exist. Take a target from ferry::targets()");
}

std::vector<target> targets(device kind) {
  if (kind == device::cpu) return peers().cpu_targets();
  std::vector<target> found;
  for (const detail::assigned_device& each : listing_of(kind).devices) found.push_back(as_target(each, kind));
  return found;
}

target local_target(device kind) {
  if (kind == device::cpu) return peers().own_target();
  const detail::device_listing& listing = listing_of(kind);
  const std::int32_t place = listing.local_devices.at(detail::index(peers().own_rank()));
  if (place == detail::no_device) throw_no_local_target(kind, listing);
  return as_target(listing.devices.at(detail::index(place)), kind);
}

std::vector<target> all_targets() {
  std::vector<target> all = targets(device::cpu);
  for (const detail::back_end& each : detail::back_ends()) {
    const std::vector<target> of_kind = targets(each.kind);
    all.insert(all.end(), of_kind.begin(), of_kind.end());
  }
  std::sort(all.begin(), all.end());
  return all;
}

std::vector<std::string> why_missing(device kind) {
  return kind == device::cpu ? std::vector<std::string>() : listing_of(kind).obstacles;
}

}  // namespace ferry
