#include "global/array_state.hpp"

#include "base/text.hpp"
#include "call/service.hpp"
#include "global/allocation.hpp"
#include "memory/service.hpp"

namespace ferry::detail {

constinit std::atomic<std::uint64_t> access_epoch{1};

global_state::global_state(const geometry& planned, std::vector<resource> allocated)
    : shape(planned), blocks(std::move(allocated)), accesses_(blocks.size()), mappings_(blocks.size()) {
  axes = shape.axes;
  parts = accesses_;
  for (std::size_t part = 0; part < blocks.size(); ++part) {
    const part_storage storage = shape.storage_of(part);
    parts[part].stamp = stamp_of(blocks[part]);
    parts[part].origin = storage.origin;
    parts[part].pitches = storage.pitches;
  }
}

global_state& global_state::of(const global_view& view) {
  if (view.array.get() != nullptr) return static_cast<global_state&>(view.parts());
  throw make_error("this global array or span is empty: it is default-constructed or moved from. Assign one to it");
}

std::byte* global_state::reach(std::size_t part) {
  if (parts[part].is_direct()) return parts[part].block;
  runtime_context& runtime = runtime_context::current();
  const runtime_guard lock(runtime_lock);
  return reach_locked(runtime, part);
}

std::byte* global_state::reach_locked(runtime_context& runtime, std::size_t part) {
  const resource& block = blocks[part];
  const int rank = runtime.peers.rank_of(block.owner);
  if (runtime.peers.loss(rank)) rethrow_collected(runtime.peers.loss(rank));
  if ((block.flags & resource::isa_dependent) != 0 && !runtime.peers.same_isa(rank, runtime.peers.own_rank())) {
    throw make_error("a long double has another layout on target ", rank, " than on target ", runtime.peers.own_rank(),
                     ", and a global array holds bytes. Use double");
  }
  if (!runtime.messages.shares_memory_with(rank)) return nullptr;

  const pinned_region pinned = runtime.get<memory_service>().buffers.cpu().pin({block.slot, block.generation});
  if (pinned.bytes.data() == nullptr) throw freed_array(block.owner);
  if (pinned.bytes.size() < shape.storage_of(part).size) throw_corrupt("a part is smaller than its array says");
  if (!mappings_[part]) {
    mappings_[part] = pinned.shared_block.segment;
    parts[part].block = pinned.bytes.data();
  }
  std::atomic_ref(*reinterpret_cast<std::uint64_t*>(parts[part].block))
      .store(parts[part].stamp, std::memory_order_relaxed);
  parts[part].checked_in.store(access_epoch, std::memory_order_release);
  return parts[part].block;
}

std::optional<std::size_t> global_state::own_part() const {
  const process_table& peers = runtime_context::current().peers;
  for (std::size_t part = 0; part < blocks.size(); ++part) {
    if (peers.rank_of(blocks[part].owner) == peers.own_rank()) return part;
  }
  return std::nullopt;
}

std::vector<target> global_state::owners() const {
  std::vector<target> found;
  found.reserve(blocks.size());
  for (const resource& block : blocks) found.push_back(block.owner);
  return found;
}

error freed_array(target owner) {
  return make_error("a global_span is stale: its array has been freed on target ", owner.id(),
                    ". Keep the ferry::global_array for as long as its spans are used");
}

buffer_use use_of(const global_view& view, access how) {
  const global_state& array = global_state::of(view);
  const selection& chosen = view.chosen;
  if (chosen.size() == 0) return {{array.blocks[0], 0, 0}, how};
  const point extents = array.shape.everything().counts;
  std::uint64_t first = 0;
  std::uint64_t last = 0;
  for (std::size_t along = 0; along < box_rank; ++along) {
    first = first * extents[along] + chosen.offsets[along];
    last = last * extents[along] + chosen.index(along, chosen.counts[along] - 1);
  }
  return {{array.blocks[0], first, last - first + 1}, how};
}

void write_view(writer& out, const global_view& view, bool is_writable) {
  write_value(out, view.array.get() != nullptr);
  if (view.array.get() == nullptr) return;
  const global_state& array = global_state::of(view);
  for (const resource& block : array.blocks) out.keep_alive(block);
  out.add_use(use_of(view, is_writable ? access::shared_write : access::read));
  write_value(out, view.chosen);
  write_value(out, array.shape);
  write_value(out, array.blocks);
}

global_view read_view(reader& in) {
  if (!read_value<bool>(in)) return {};
  const auto chosen = read_value<selection>(in);
  const auto shape = read_value<geometry>(in);
  auto blocks = read_value<std::vector<resource>>(in);
  if (blocks.empty() || blocks.size() != shape.part_count()) throw_corrupt("an array has the wrong number of parts");
  return {shared_handle(new global_state(shape, std::move(blocks))), chosen};
}

}  // namespace ferry::detail
