#include "global/array/array_state.hpp"

#include "base/bits.hpp"
#include "base/text.hpp"

namespace ferry::detail {

constinit std::atomic<std::uint64_t> access_epoch{1};

global_state::global_state(const geometry& planned, std::vector<resource> allocated)
    : shape(planned), blocks(std::move(allocated)), accesses_(blocks.size()), mappings_(blocks.size()) {
  axes = shape.axes;
  parts = accesses_;
  for (std::size_t part = 0; part < blocks.size(); ++part) {
    const part_storage storage = shape.storage_of(part);
    // Whatever has the block's memory afterwards differs from this, but for a chance of one in 2^63.
    parts[part].stamp = mix(mix(0, blocks[part].slot), blocks[part].generation) | 1U;
    parts[part].origin = storage.origin;
    parts[part].pitches = storage.pitches;
  }
}

global_state& global_state::of(const global_view& view) {
  if (view.array.get() != nullptr) return static_cast<global_state&>(view.parts());
  throw make_error("this global array or span is empty: it is default-constructed or moved from. Assign one to it");
}

std::vector<target> global_state::owners() const {
  std::vector<target> found;
  found.reserve(blocks.size());
  for (const resource& block : blocks) found.push_back(block.owner);
  return found;
}

buffer_use use_of(const global_view& view, access how) {
  const global_state& array = global_state::of(view);
  const selection& chosen = view.chosen;
  if (chosen.size() == 0) return {{array.blocks[0], 0, 0}, how};
  const point extents = array.shape.extents();
  std::uint64_t first = 0;
  std::uint64_t last = 0;
  for (std::size_t along = 0; along < point_rank; ++along) {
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
