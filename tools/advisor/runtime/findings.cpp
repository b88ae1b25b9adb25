#include "findings.hpp"

namespace advisor {
namespace {

/// More than these are pooled by name, as are the rows of a matrix that were allocated one by one.
constexpr unsigned most_objects_per_loop = 256;

}  // namespace

dependence_record& findings::add_dependence(running_loop& carrier, dependence_kind kind, stamp earlier,
                                            const traced_access& later) {
  const std::uint64_t key = key_of(carrier.loop->id, later.site, kind);
  dependence_record* record = dependences_.find(key);
  if (record == nullptr) {
    dependence_record first{};
    first.object = later.object != nullptr ? use_of(*carrier.loop, later).object : 0;
    first.loop = carrier.loop->id;
    first.earlier_site = earlier.site;
    first.later_site = later.site;
    first.kind = kind;
    first.op = later.traits.op;
    record = &dependences_.add(key, first);
  }
  ++record->count;
  if (record->last_entry == carrier.entry_start && record->last_address != later.address) record->varies = true;
  record->last_entry = carrier.entry_start;
  record->last_address = later.address;
  return *record;
}

data_use_record& findings::add_use(loop_state& loop, const traced_access& access) {
  data_use_record use{};
  use.loop = loop.id;
  use.site = use.reading_site = use.writing_site = access.site;
  use.object = pool_key(access);
  if (access.object->key != 0 && loop.objects < most_objects_per_loop) {
    ++loop.objects;
    use.object = access.object->key;
    use.object_size = access.object->end - access.object->begin;
  }
  const std::uint64_t key = key_of(loop.id, use.object);
  data_use_record* const pool = uses_.find(key);
  return pool != nullptr ? *pool : uses_.add(key, use);
}

void findings::add_first_touch(data_use_record& use, const running_loop& running, std::uint64_t burst,
                               const traced_access& access) {
  if (use.entry != running.entry_start) ++use.entries;
  if (use.entry != running.entry_start || use.burst != burst) use.low = use.high = access.address;
  use.entry = running.entry_start;
  use.burst = burst;
  const std::uint64_t span_before = use.high - use.low;
  use.low = std::min(use.low, access.address);
  use.high = std::max(use.high, access.address + access.size);
  const std::uint64_t growth = use.high - use.low - span_before;
  use.spanned += growth;
  use.touched += access.size;
  if (is_reading(access.traits.kind)) {
    use.reading_site = access.site;
  } else {
    use.writing_site = access.site;
    use.spanned_by_writing += growth;
  }
}

}  // namespace advisor
