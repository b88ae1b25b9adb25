#include "history.hpp"

#include <bit>

namespace advisor {
namespace {

constexpr std::uint64_t cache_size = 8U << 20U;

constexpr std::uint32_t levels_below(unsigned level) { return (1U << level) - 1; }

template <class Action>
void for_each_level(std::uint32_t levels, const Action& action) {
  for (; levels != 0; levels &= levels - 1) action(static_cast<unsigned>(std::countr_zero(levels)));
}

}  // namespace

bool dependence_detector::apply(const traced_access& access, cell& history) {
  const tick lifetime_start = access.object->lifetime_start;
  if (history.write.time < lifetime_start && history.read.time < lifetime_start &&
      history.update.time < lifetime_start) {
    history = cell::at_lifetime_start(stamp::of(lifetime_start, access.site));
  }
  const bool is_shared = note_footprint(access, history);
  if (access.traits.kind == access_kind::read) {
    read(access, history);
  } else if (access.traits.kind == access_kind::update) {
    update(access, history);
  } else {
    write(access, history);
  }
  return is_shared;
}

stamp dependence_detector::stamp_of(const traced_access& access) const { return stamp::of(loops_.now(), access.site); }

bool dependence_detector::note_footprint(const traced_access& access, const cell& history) {
  const access_kind kind = access.traits.kind;
  const bool reads = is_reading(kind);
  const bool writes = kind != access_kind::read;
  const unsigned depth = loops_.depth();
  const tick last_write = std::max<tick>(history.write.time, history.update.time);
  const tick last_touch = std::max<tick>(last_write, history.read.time);
  const unsigned untouched_from = loops_.relate(last_touch).entered();
  const unsigned unwritten_from = writes ? loops_.relate(last_write).entered() : depth;

  // A small variable may have been created in the part of an iteration that was not traced.
  const unsigned known_from = access.object->key != 0 ? 0 : loops_.first_whole();
  for (unsigned level = std::max(std::min(untouched_from, unwritten_from), known_from); level < depth; ++level) {
    data_use_record& use = found_.use_of(*loops_[level].loop, access);
    if (level >= unwritten_from) use.written += access.size;
    if (level < untouched_from) continue;
    findings::add_first_touch(use, loops_[level], loops_.gaps(), access);
    if (reads && level >= loops_.first_whole()) use.read_first += access.size;
  }
  note_traffic(access, last_touch, untouched_from);

  if (access.object->key != 0 && loops_.first_whole() < depth) {
    data_use_record& use = found_.use_of(*loops_[depth - 1].loop, access);
    if (reads) use.own_reads += access.size;
    if (writes) use.own_writes += access.size;
  }
  return access.object->key != 0 || loops_.relate(history.write.time).entered() == 0;
}

void dependence_detector::note_traffic(const traced_access& access, tick last_touch, unsigned first_new_level) {
  if (last_touch < cached_since_ || last_touch == 0) {
    first_new_level = std::min(first_new_level, loops_.relate(access.object->lifetime_start).entered());
    fetched_since_mark_ += access.size;
    if (fetched_since_mark_ > cache_size / 2) {
      cached_since_ = std::exchange(last_mark_, loops_.now());
      fetched_since_mark_ = 0;
    }
  }
  for (unsigned level = std::max(first_new_level, loops_.first_whole()); level < loops_.depth(); ++level) {
    loops_[level].loop->observed->traffic += access.size;
  }
}

std::uint32_t dependence_detector::read_earlier(const cell& history, relation last_read) const {
  const std::uint32_t levels = history.read_earlier & levels_below(last_read.entered());
  const bool was_exposed = last_read.is_carried && history.exposed_from <= last_read.shared;
  return was_exposed ? levels | 1U << last_read.shared : levels;
}

std::uint32_t dependence_detector::updated_earlier(const cell& history) const {
  if (history.update.time == 0) return 0;
  const relation last_update = loops_.relate(history.update.time);
  const std::uint32_t levels = history.updated_earlier & levels_below(last_update.entered());
  return last_update.is_carried ? levels | 1U << last_update.shared : levels;
}

/// Such a variable may have been created anew while nothing was traced.
bool dependence_detector::is_small_local(const traced_access& access) {
  constexpr std::uint64_t largest_stack = 64 << 20;
  const auto top = reinterpret_cast<std::uint64_t>(__builtin_frame_address(0));
  return access.object == nullptr && access.address - top < largest_stack;
}

/// The value that it reads was made by the last write and by the updates since, of which those at `updated_earlier`
/// must have come first.
void dependence_detector::check_reading_of(const traced_access& access, const cell& history,
                                           std::uint32_t updated_earlier) {
  const auto depends_on = [&](stamp earlier, unsigned level) {
    const bool is_certain = level >= loops_.first_whole();
    if (!is_certain && is_small_local(access)) return;
    const auto kind = is_certain ? dependence_kind::read_after_write : dependence_kind::read_after_write_across_gap;
    found_.add_dependence(loops_[level], kind, earlier, access);
  };
  const relation last_write = loops_.relate(history.write.time);
  if (last_write.is_carried) depends_on(history.write, last_write.shared);
  for_each_level(updated_earlier, [&](unsigned level) { depends_on(history.update, level); });
}

/// An earlier iteration needed the value that it overwrites. After a gap the bytes may be another variable's by now.
void dependence_detector::check_overwriting_of(const traced_access& access, stamp earlier, std::uint32_t levels) {
  for_each_level(levels & ~levels_below(loops_.first_whole()), [&](unsigned level) {
    found_.add_dependence(loops_[level], dependence_kind::write_after_read, earlier, access);
  });
}

void dependence_detector::read(const traced_access& access, cell& history) {
  check_reading_of(access, history, updated_earlier(history));

  const relation last_read = loops_.relate(history.read.time);
  unsigned exposed_from = std::max(loops_.relate(history.write.time).shared, loops_.first_whole());
  if (history.exposed_from < last_read.shared) exposed_from = std::min<unsigned>(exposed_from, history.exposed_from);
  history.read_earlier = read_earlier(history, last_read) & levels_below(most_levels);
  history.exposed_from = exposed_from & 0xffU;

  // Within the innermost loop it keeps the first reader's site, which is the one that a later write would wrong.
  const stamp before = std::exchange(history.read, stamp_of(access));
  if (last_read.entered() == loops_.depth()) history.read.site = before.site;
}

void dependence_detector::write(const traced_access& access, cell& history) {
  const relation last_write = loops_.relate(history.write.time);
  check_overwriting_of(access, history.read, read_earlier(history, loops_.relate(history.read.time)));
  check_overwriting_of(access, history.update, updated_earlier(history) & ~levels_below(last_write.entered()));

  if (last_write.is_carried && last_write.shared >= loops_.first_whole()) {
    running_loop& carrier = loops_[last_write.shared];
    const bool is_same_value = access.traits.kind == access_kind::write_constant && history.write.site == access.site;
    const auto kind = is_same_value ? dependence_kind::constant_after_constant : dependence_kind::write_after_write;
    found_.add_dependence(carrier, kind, history.write, access);
    data_use_record& use = found_.use_of(*carrier.loop, access);
    use.rewritten += access.size;
    if (history.read.time >= history.write.time) use.rewritten_after_use += access.size;
  }
  history.write = stamp_of(access);
  history.update = {};
  history.updated_earlier = 0;
}

void dependence_detector::update(const traced_access& access, cell& history) {
  const std::uint32_t levels = updated_earlier(history);
  const bool commutes = history.update_op == access.traits.op;
  check_reading_of(access, history, commutes ? 0 : levels);
  check_overwriting_of(access, history.read, read_earlier(history, loops_.relate(history.read.time)));

  for_each_level(commutes ? levels & ~levels_below(loops_.first_whole()) : 0, [&](unsigned level) {
    found_.add_dependence(loops_[level], dependence_kind::update_after_update, history.update, access);
    const bool is_first_in_iteration = history.update.time < loops_[level].iteration_start;
    if (is_first_in_iteration) found_.use_of(*loops_[level].loop, access).updated_again += access.size;
  });
  history.update = stamp_of(access);
  history.updated_earlier = levels & levels_below(most_levels);
  history.update_op = access.traits.op;
}

}  // namespace advisor
