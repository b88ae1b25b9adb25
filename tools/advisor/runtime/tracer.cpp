#include "tracer.hpp"

#include <sys/mman.h>

#include <system_error>

namespace advisor {
namespace {

/// Between bursts, a loop calls in after a part of its iterations or entries so far, but at least this often.
constexpr std::uint64_t longest_silence = 4096;

std::uint64_t shadow_limit(const run_plan& plan) {
  constexpr std::uint64_t least = 16U << 20U;
  if (plan.to == run_plan::purpose::trace_in_full) return ~std::uint64_t{0};
  return std::max(plan.plain_bytes + plan.plain_bytes / 2, least);
}

/// Only the pages of the sites that run take memory.
void* reserve_zeroed(std::size_t size) {
  void* const memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) throw std::system_error(errno, std::generic_category(), "cannot reserve address space");
  return memory;
}

}  // namespace

tracer::tracer(record_file& file, const run_plan& plan)
    : sites_(static_cast<site_state*>(reserve_zeroed(most_sites * sizeof(site_state)))),
      loops_(file),
      bursts_(plan),
      shadow_(shadow_limit(plan)),
      found_(file) {}

void tracer::add_module(module_link& module, loop_observations* observed) {
  if (module.first_site + module.site_count > most_sites) {
    throw std::length_error(
        "the program has more than 16 million accesses in its code. Build less of it with ferry-cc");
  }
  modules_.push_back(&module);
  for (std::uint32_t i = 0; i < module.loop_count; ++i) {
    all_loops_.push_back({module.first_loop + i, &module.counters[i], &observed[i]});
  }
  traced_functions_.insert(module.entries, module.entries + module.entry_count);
  module.is_tracing = is_tracing_ ? 1 : 0;
}

void tracer::set_tracing(bool is_on) {
  is_tracing_ = is_on;
  for (module_link* const module : modules_) module->is_tracing = is_on ? 1 : 0;
  if (!is_on) loops_.begin_gap();
}

void tracer::access(std::uint64_t address, std::uint64_t size, std::uint32_t site, access_traits traits) {
  if (!is_tracing_ || loops_.depth() == 0) return;
  site_state& state = sites_[site];
  if (state.generation != objects_.generation() || !state.object.holds(address)) {
    state.object = objects_.at(address);
    state.generation = objects_.generation();
  }
  if (traits.kind != access_kind::lifetime_start) loops_.work.bytes += size;

  bool is_shared = false;
  for (std::uint64_t done = 0; done < size && is_tracing_;) {
    const std::uint64_t part = std::min(size - done, shadow_page::size - (address + done) % shadow_page::size);
    is_shared = access_within_page({address + done, part, site, traits, &state.object}, state);
    done += part;
    if (bursts_.ends_after(1 + part / 32)) set_tracing(false);
  }
  if (is_shared) note_step(state, address, size);
}

/// Neighbouring cells with the same history are judged as one.
bool tracer::access_within_page(traced_access part, site_state& state) {
  std::span<cell> cells = shadow_.cells_of(part.address, part.size, state.page);
  if (part.traits.kind == access_kind::lifetime_start) {
    std::ranges::fill(cells, cell::at_lifetime_start(stamp::of(loops_.now(), part.site)));
    return false;
  }
  bool is_shared = false;
  while (!cells.empty()) {
    std::size_t alike = 1;
    while (alike < cells.size() && cells[alike] == cells.front()) ++alike;
    part.size = alike << state.page->cell_bits;
    is_shared = detector_.apply(part, cells.front());
    std::ranges::fill(cells.subspan(1, alike - 1), cells.front());
    part.address += part.size;
    cells = cells.subspan(alike);
  }
  return is_shared;
}

void tracer::note_step(site_state& state, std::uint64_t address, std::uint64_t size) {
  const std::uint64_t step = address - std::exchange(state.last, address);
  if (step <= size || 0 - step <= size) {
    ++loops_.work.adjacent;
  } else if (std::exchange(state.last_step, step) == step) {
    ++loops_.work.strided;
  } else {
    ++loops_.work.scattered;
  }
}

void tracer::count(std::uint32_t fp32, std::uint32_t fp64, std::uint32_t others) {
  loops_.work.fp32 += fp32;
  loops_.work.fp64 += fp64;
  loops_.work.others += others;
  if (is_tracing_ && bursts_.ends_after(1)) set_tracing(false);
}

void tracer::branch(std::uint32_t site, std::uint32_t outcome) {
  ++loops_.work.branches;
  if (std::exchange(sites_[site].last, outcome) != outcome) ++loops_.work.branch_flips;
}

void tracer::call(const void* callee, std::uint32_t site, callee_kind kind) {
  if (!is_tracing_ || traced_functions_.contains(callee)) return;
  const traced_access this_call{0, 0, site, {}, nullptr};
  const stamp now = stamp::of(loops_.now(), site);
  if (kind == callee_kind::unknown) {
    for (unsigned level = 0; level < loops_.depth(); ++level) {
      found_.add_dependence(loops_[level], dependence_kind::unseen_call, now, this_call);
    }
    return;
  }
  const stamp earlier = std::exchange(last_calls_[static_cast<std::size_t>(kind)], now);
  if (const relation between = loops_.relate(earlier.time); between.is_carried) {
    found_.add_dependence(loops_[between.shared], dependence_kind::ordered_calls, earlier, this_call).callee = kind;
  }
}

void tracer::allocate(std::uint64_t address, std::uint64_t size, std::uint32_t site) {
  if (address == 0) return;
  if (size >= smallest_object) {
    objects_.add({address, address + size, key_of(address, size, site) | std::uint64_t{1} << 63U, loops_.advance()});
  } else {
    access(address, size, site, access_traits{access_kind::lifetime_start, operation::none, 0});
  }
}

std::uint64_t tracer::iterate(std::uint32_t loop, std::uint64_t iteration, const void* frame) {
  loop_state& state = all_loops_[loop];
  const std::uint64_t entries = state.counters->entries;
  state.counters->next_reported_entry = entries + std::clamp<std::uint64_t>(entries / 2, 1, longest_silence);
  if (loops_.reach(state, iteration, frame)) {
    if (!is_tracing_ && bursts_.starts_at(state, iteration, loops_.depth() - 1)) set_tracing(true);
    loops_.start_iteration(iteration, is_tracing_);
  }
  return iteration + std::clamp<std::uint64_t>(iteration / 8, 1, longest_silence);
}

void tracer::leave(std::uint32_t loop, std::uint64_t trips, const void* frame) {
  loops_.leave(all_loops_[loop], trips, frame);
  end_burst_if_left();
}

void tracer::unwind(std::uint32_t loop, const void* frame) {
  loops_.unwind_to(loop == no_loop ? nullptr : &all_loops_[loop], frame);
  end_burst_if_left();
}

void tracer::end_burst_if_left() {
  if (is_tracing_ && bursts_.ends_at_depth(loops_.depth())) set_tracing(false);
}

}  // namespace advisor
