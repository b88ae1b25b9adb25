#include "global/allocation.hpp"

#include "base/text.hpp"
#include "global/service.hpp"
#include "memory/service.hpp"

#include <deque>
#include <map>
#include <set>

namespace ferry::detail {
namespace {

/// The targets of a machine allocate at once, and would fill it before the last of them is refused.
void check_room_on_each_machine(messenger& messages, const geometry& shape, std::span<const target> owners) {
  constexpr std::size_t worth_asking = std::size_t{64} << 20U;
  struct demand {
    target asked;
    std::size_t bytes = 0;
  };
  std::map<std::string, demand> by_machine;
  for (std::size_t part = 0; part < owners.size(); ++part) {
    demand& there = by_machine.try_emplace(owners[part].info().host_name, demand{owners[part]}).first->second;
    there.bytes += std::min(shape.storage_of(part).size, ~there.bytes);
  }
  remote_op_group checks(messages);
  for (const auto& [name, there] : by_machine) {
    if (there.bytes >= worth_asking) checks.send(there.asked, check_room{there.bytes});
  }
  checks.await();
}

/// Arrays start at different places in a page. A processor takes a load for dependent on a store whose address has the
/// same last 12 bits, which would slow every loop from one array to another.
std::size_t next_stagger(std::size_t part_size) noexcept {
  constexpr std::size_t page = 4096;
  if (part_size < page / 2) return 0;  // Such parts lie side by side in a page.
  static std::atomic<std::size_t> arrays_made{0};
  return arrays_made++ * 13 * max_global_alignment % page;
}

}  // namespace

void check_cpu_targets(const process_table& peers, std::span<const target> chosen, const char* whole) {
  if (chosen.empty()) throw make_error(whole, " needs at least one target. Pass ferry::targets()");
  std::set<target> seen;
  const runtime_guard lock(runtime_lock);
  for (const target each : chosen) {
    peers.check_alive(each);
    if (each.kind() != device::cpu) {
      throw make_error("target ", each.id(), " is a GPU, and ", whole, " takes CPU targets. Pass ferry::targets()");
    }
    if (!seen.insert(each).second) {
      throw make_error("target ", each.id(), " is listed twice for ", whole, ". List each once");
    }
  }
}

global_view allocate_global(std::span<const target> owners, const point& extents, const array_request& wanted) {
  runtime_context& runtime = runtime_context::current();
  check_cpu_targets(runtime.peers, owners, "a global array");
  geometry shape = geometry::plan(wanted, extents, owners.size());
  shape.lead += next_stagger(shape.storage_of(0).size);
  check_room_on_each_machine(runtime.messages, shape, owners);

  std::deque<request> replies(owners.size());
  const auto allocation_of = [&shape](std::size_t part) {
    return allocation{shape.storage_of(part).size, max_global_alignment};
  };
  for (std::size_t part = 0; part < owners.size(); ++part) {
    runtime.get<memory_service>().buffers.ask_for(owners[part], allocation_of(part), replies[part]);
  }
  std::vector<resource> blocks;
  std::exception_ptr failure;
  for (std::size_t part = 0; part < owners.size(); ++part) {
    replies[part].wait();
    if (!failure) failure = replies[part].error;
    if (replies[part].error) continue;
    blocks.push_back(buffer_allocator::take_answer(owners[part], allocation_of(part), replies[part]));
    // It counts as large: its spans are stale only once its owner has freed it, which must be soon.
    blocks.back().flags |= resource::array_part | resource::large;
    if (wanted.isa_dependent) blocks.back().flags |= resource::isa_dependent;
  }
  if (!failure) return {shared_handle(new global_state(shape, std::move(blocks))), shape.everything()};
  for (const resource& block : blocks) release_resource(block);
  rethrow_collected(failure);
}

global_view allocate_like(const global_view& model) {
  const global_state& array = global_state::of(model);
  const bool isa_dependent = (array.blocks[0].flags & resource::isa_dependent) != 0;
  array_request wanted{array.shape.rank, array.shape.element_size, isa_dependent};
  wanted.grid[point_rank - wanted.rank] = 0;
  return allocate_global(array.owners(), model.chosen.counts, wanted);
}

void free_global(const global_view& whole) noexcept {
  if (whole.array.get() == nullptr) return;
  const auto& array = static_cast<global_state&>(whole.parts());
  if (has_pending_writes) {
    const runtime_guard writes_arrive_first(runtime_lock);
    if (runtime_context* runtime = runtime_context::if_running()) runtime->progress.flush();
  }
  for (const resource& block : array.blocks) release_resource(block);
  for (part_access& part : array.parts) part.checked_in = 0;
}

}  // namespace ferry::detail
