#include "task/loop_run/part_memory.hpp"

#include "base/bits.hpp"
#include "base/text.hpp"
#include "runtime/sync/runtime_lock.hpp"
#include "task/loop_run/messages.hpp"
#include "transport/shared_file.hpp"

#include <algorithm>

namespace ferry::detail {
namespace {

constexpr const char* purpose_of_loop_data = "the data of a loop";

std::shared_ptr<std::byte> take_loop_block(accelerator& device, const array_block& block, const index_set& pages) try {
  if (pages.empty()) return device.take_zeroed(block.size(), 1, purpose_of_loop_data);
  return device.take_pages(block.size(), pages.runs(), purpose_of_loop_data);
} catch (const target_lost&) {
  throw;
} catch (const error& refusal) {
  throw error(concat(refusal.what(), ", or lower graph_options::device_memory"));
}

}  // namespace

part_memory::part_memory(const member_plan& plan, member_place& place) : plan_(plan), place_(place) {
  for (std::size_t array = 0; array < plan.arrays.size(); ++array) {
    blocks_.push_back({&plan.loop.arrays[array], plan.arrays[array].bounds});
  }
}

bool part_memory::prepare() {
  if (is_prepared_ && place_.device == nullptr) return false;
  for (std::size_t array = 0; array < blocks_.size(); ++array) {
    const array_plan& planned = plan_.arrays[array];
    array_block& block = blocks_[array];
    const std::uint64_t id = loop_block_id(block.shape->id, place_.unit);
    std::shared_ptr<std::byte> made =
        planned.allocates ? take_loop_block(*place_.device, block, planned.pages) : nullptr;
    const runtime_guard lock(runtime_lock);
    if (made) {
      const std::span bytes(made.get(), block.size());
      place_.owner.memories[id] = {{bytes, place_.device, {}, std::move(made)}, place_.target_id};
    }
    if (!planned.is_present) continue;
    const pinned_region& region = place_.owner.memory(id).region;
    const std::size_t offset = place_.device != nullptr ? 0 : block.shape->offset;
    if (region.bytes.size() < offset + block.size()) throw_corrupt("a loop reaches past its array");
    block.data = region.bytes.data() + offset;
    if (place_.device != nullptr) {
      place_.in_use->push_back({.device_block = region.device_block});
    } else if (const std::span<std::byte> memory = region.bytes; memory.size() >= shared_file::huge_page) {
      const unlocked while_asking(runtime_lock);
      ask_for_huge_pages(array, memory);
    }
  }
  is_prepared_ = true;
  return true;
}

/// An array takes memory only where it is touched, so it gets them only where a loop makes good use of them.
void part_memory::ask_for_huge_pages(std::size_t array, std::span<std::byte> memory) {
  constexpr std::size_t page = shared_file::huge_page;
  constexpr std::size_t most_remembered = 4096;
  const array_shape& shape = *blocks_[array].shape;
  const index_interval dense = plan_.arrays[array].dense;
  if (dense.size() * shape.element_size < page / 8) return;
  const std::size_t begin = (shape.offset + dense.begin * shape.element_size) / page * page;
  const std::size_t end = std::min(round_up(shape.offset + dense.end * shape.element_size, page), memory.size());
  if (place_.huge_pages.size() > most_remembered) place_.huge_pages.clear();
  index_set& asked = place_.huge_pages[shape.id];
  const index_set added = index_set({begin, end}) - asked;
  for (const index_interval& run : added.runs()) shared_file::ask_for_huge_pages(memory.subspan(run.begin, run.size()));
  asked |= added;
}

void part_memory::release() {
  for (std::size_t array = 0; array < blocks_.size() && place_.device != nullptr; ++array) {
    if (!plan_.arrays[array].frees) continue;
    const runtime_guard lock(runtime_lock);
    place_.owner.memories.erase(loop_block_id(blocks_[array].shape->id, place_.unit));
  }
}

void part_memory::pack(std::size_t array, const index_set& elements, packed_place to) {
  if (place_.device == nullptr) return blocks_[array].pack(elements, to.data);
  copy_on_device(array, elements, to, true);
}

void part_memory::unpack(std::size_t array, const index_set& elements, packed_place from) {
  if (place_.device == nullptr) return blocks_[array].unpack(elements, from.data);
  copy_on_device(array, elements, from, false);
}

const part_memory::selection& part_memory::select(std::size_t array, const index_set& elements) {
  constexpr std::size_t few_copies = 4;
  constexpr std::size_t long_copy = std::size_t{64} << 10U;
  if (const auto known = selections_.find(&elements); known != selections_.end()) return known->second;
  const array_block& block = blocks_[array];
  const std::size_t element_size = block.shape->element_size;
  selection made{.copies = {}, .positions = nullptr, .count = elements.size()};
  for (const index_interval& run : elements.runs()) {
    const std::size_t offset = block.position_of(run.begin) * element_size;
    selection::rows* const last = made.copies.empty() ? nullptr : &made.copies.back();
    const bool has_same_width = last != nullptr && last->shape.width == run.size() * element_size;
    if (has_same_width && last->shape.rows == 1) last->shape.row_pitch = offset - last->offset;
    if (has_same_width && offset == last->offset + last->shape.rows * last->shape.row_pitch) {
      ++last->shape.rows;
    } else {
      made.copies.push_back({offset, {nullptr, run.size() * element_size}});
    }
  }

  if (made.copies.size() > std::max(few_copies, made.count * element_size / long_copy) && place_.copier != nullptr) {
    std::vector<std::uint64_t> positions;
    positions.reserve(made.count);
    for (const index_interval& run : elements.runs()) {
      const std::size_t first = block.position_of(run.begin);
      for (std::size_t each = first; each != first + run.size(); ++each) positions.push_back(each);
    }
    made.positions = place_.device->upload(std::as_bytes(std::span(positions)), alignof(std::uint64_t));
    made.copies = {};
  }
  return selections_[&elements] = std::move(made);
}

void part_memory::copy_on_device(std::size_t array, const index_set& elements, packed_place packed, bool gathers) {
  const selection& selected = select(array, elements);
  const array_block& block = blocks_[array];
  accelerator& device = *place_.device;
  std::vector<copy_step> steps;
  const auto add_step = [&](const strided_bytes& here) {
    const strided_bytes there = here.packed_at(std::exchange(packed.data, packed.data + here.size()));
    steps.emplace_back(gathers ? here : there, gathers ? there : here);
  };
  const auto copy_steps = [&] {
    copy_and_wait(steps, gathers ? &device : packed.device, gathers ? packed.device : &device);
  };

  if (!selected.positions) {
    for (selection::rows each : selected.copies) {
      each.shape.data = block.data + each.offset;
      add_step(each.shape);
    }
    return copy_steps();
  }

  const std::size_t size = selected.count * block.shape->element_size;
  const std::shared_ptr<std::byte> staged = device.take_zeroed(size, 1, purpose_of_loop_data);
  add_step({staged.get(), size});
  if (!gathers) copy_steps();
  const auto* const positions = reinterpret_cast<const std::uint64_t*>(selected.positions.get());
  place_.copier({block.data, staged.get(), positions, selected.count, block.shape->element_size, gathers});
  device.wait_for_queue();
  if (gathers) copy_steps();
}

part_memory::cpu_blocks part_memory::on_cpu() {
  cpu_blocks found{blocks_, {}};
  for (std::size_t array = 0; array < blocks_.size() && place_.device != nullptr; ++array) {
    const index_set& touched = plan_.arrays[array].touched;
    array_block& copy = found.blocks[array];
    copy.data = found.copies.emplace_back(map_zeroes(copy.size())).data();
    if (touched.empty()) continue;
    byte_buffer packed;
    packed.resize(touched.size() * copy.shape->element_size);
    pack(array, touched, {packed.data()});
    copy.unpack(touched, packed.data());
    selections_.erase(&touched);  // It is large, and seldom needed again.
  }
  return found;
}

}  // namespace ferry::detail
