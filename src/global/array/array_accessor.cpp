#include "global/array/array_accessor.hpp"

#include "base/text.hpp"
#include "memory/hazard_tracker.hpp"

namespace ferry::detail {

std::byte* array_accessor::reach(global_state& array, std::size_t part) {
  if (array.parts[part].is_direct()) return array.parts[part].block;
  const runtime_guard lock(runtime_lock);
  return reach_locked(array, part);
}

std::byte* array_accessor::reach_locked(global_state& array, std::size_t part) {
  const process_table& peers = messages_.peers;
  const resource& block = array.blocks[part];
  const int rank = peers.rank_of(block.owner);
  if (peers.loss(rank)) rethrow_collected(peers.loss(rank));
  if ((block.flags & resource::isa_dependent) != 0 && !peers.same_isa(rank, peers.own_rank())) {
    throw make_error("a long double has another layout on target ", rank, " than on target ", peers.own_rank(),
                     ", and a global array holds bytes. Use double");
  }
  if (!messages_.shares_memory_with(rank)) return nullptr;

  const pinned_region pinned = memory_.pin({block.slot, block.generation});
  if (pinned.bytes.data() == nullptr) throw stale_error(block);
  if (pinned.bytes.size() < array.shape.storage_of(part).size) throw_corrupt("a part is smaller than its array says");
  part_access& reached = array.parts[part];
  if (!array.mappings_[part]) {
    array.mappings_[part] = pinned.shared_block.segment;
    reached.block = pinned.bytes.data();
  }
  std::atomic_ref(*reinterpret_cast<std::uint64_t*>(reached.block)).store(reached.stamp, std::memory_order_relaxed);
  reached.checked_in.store(access_epoch, std::memory_order_release);
  return reached.block;
}

std::optional<std::size_t> array_accessor::own_part(const global_state& array) const noexcept {
  for (std::size_t part = 0; part < array.blocks.size(); ++part) {
    if (array.rank_of(part) == messages_.peers.own_rank()) return part;
  }
  return std::nullopt;
}

std::byte* array_accessor::own_block(global_state& array) {
  const std::optional<std::size_t> own = own_part(array);
  return own ? reach(array, *own) : nullptr;
}

/// An array, or local memory that is taken for an array of one part.
struct array_accessor::array_side {
  explicit array_side(const global_view& view)
      : array(&global_state::of(view)), shape(array->shape), chosen(view.chosen) {}
  array_side(const local_elements& elements, const global_view& like)
      : local(elements),
        shape(geometry::undivided(elements.extents, global_state::of(like).shape.element_size)),
        chosen(shape.everything()) {}

  global_state* array = nullptr;
  local_elements local;
  geometry shape;
  selection chosen;
};

void array_accessor::read(const global_view& from, const local_elements& to) {
  copy(array_side(from), {to, from}, std::nullopt);
}

void array_accessor::write(const local_elements& from, const global_view& to) {
  copy({from, to}, array_side(to), std::nullopt);
}

void array_accessor::fill_own_part(const global_view& from, const global_view& to) {
  if (const std::optional<std::size_t> own = own_part(global_state::of(to)))
    copy(array_side(from), array_side(to), own);
}

/// One side of each piece must be on this node.
void array_accessor::copy(const array_side& from, const array_side& to, std::optional<std::size_t> only_to_part) {
  constexpr std::size_t piece_size = bulk_streams::least_part;  // It stays in the cache between packing and sending.
  if (has_pending_writes) {
    const runtime_guard writes_arrive_first(runtime_lock);
    writes_.send_all();
  }
  std::deque<completion> in_flight;
  std::exception_ptr failure;
  try {
    const std::size_t most_elements = piece_size / std::max(from.shape.element_size, sizeof(double));
    for_each_piece({from.shape, from.chosen}, {to.shape, to.chosen}, only_to_part, most_elements,
                   [&](const piece& next) {
                     start_piece({end_of(from, next.from_part, next.runs, &matched_run::from),
                                  end_of(to, next.to_part, next.runs, &matched_run::to)},
                                 in_flight);
                   });
  } catch (...) {
    failure = std::current_exception();
  }
  for (completion& each : in_flight) {  // They use the caller's memory, so none may be left behind.
    each.wait();
    if (!failure) failure = each.error;
  }
  if (failure) rethrow_collected(failure);
}

transfer_end array_accessor::end_of(const array_side& side, std::size_t part, const run_lists& runs,
                                    std::size_t matched_run::* index) {
  const part_storage storage =
      side.array != nullptr ? side.shape.storage_of(part) : part_storage{0, side.local.pitches};
  strided_layout layout = layout_of(runs, index, storage, side.chosen.steps, side.shape.element_size);
  if (side.array == nullptr) return transfer_end::at(side.local.data, std::move(layout));
  if (std::byte* const block = reach(*side.array, part)) return transfer_end::at(block, std::move(layout));
  return {side.array->blocks[part], std::move(layout)};
}

void array_accessor::start_piece(transfer&& piece, std::deque<completion>& in_flight) {
  constexpr std::size_t most_pieces_in_flight = 8;
  if (piece.from.is_local && piece.to.is_local) {
    copy_strided(piece.from.address, piece.from.layout, piece.to.address, piece.to.layout);
    if (!has_other_nodes_) return;
    const runtime_guard lock(runtime_lock);
    progress_.drain();  // Their processes may be doing the same, and asking this one.
    return messages_.net().flush();
  }
  if (in_flight.size() == most_pieces_in_flight) {
    in_flight.front().collect();
    in_flight.pop_front();
  }
  piece.done = [this, &moved = in_flight.emplace_back()](const std::exception_ptr& error) {
    --pieces_in_flight_;
    complete_with(moved, error);
  };
  const runtime_guard lock(runtime_lock);
  stop_here_if_exiting();
  ++pieces_in_flight_;
  transfers_.start(std::move(piece));
  messages_.net().flush();
}

}  // namespace ferry::detail
