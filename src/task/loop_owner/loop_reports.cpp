// What the members report: notes, failures and deaths.
#include "task/loop_owner/loop_queue.hpp"

#include "base/bits.hpp"
#include "base/text.hpp"

#include <algorithm>
#include <tuple>

namespace ferry::detail {
namespace {

poison_map& poison_of(std::map<loop_array*, poison_map>* by_array, loop_array& array) {
  return by_array != nullptr ? (*by_array)[&array] : array.poison;
}

std::string describe_lost(const loop_site& site) {
  std::string what = concat("the loop ", site.loop.name);
  const char* separator = ", which writes ";
  for (const footprint& used : site.loop.footprints) {
    const array_shape& array = site.loop.arrays[used.array];
    if (used.writes())
      what += concat(std::exchange(separator, " and "),
                     describe_box(array.name, site.written_by(used).bounding_box(array.whole)));
  }
  return what;
}

void add_rows(inspection_state& to, std::size_t member, bytes_view details) {
  reader in(details);
  auto found = read_value<inspection_result>(in);
  if (found.rows.size() != to.rows.size()) throw_corrupt("it has inspected other footprints");
  for (std::size_t which = 0; which < found.rows.size(); ++which) to.rows[which][member] = std::move(found.rows[which]);
  if (to.flaw.empty()) to.flaw = std::move(found.flaw);
}

}  // namespace

void loop_queue::on_report(std::size_t member, std::uint64_t number, bytes_view report,
                           const std::function<shared_failure(const loop_member&, bytes_view)>& failure_in) {
  reader in(report);
  const auto head = take_record<loop_report>(in);
  if (head.stream != stream_.number() || member >= stream_.members().size()) throw_corrupt("it is no member of a loop");
  if (head.kind == loop_report::sort::stopped) return stream_.note_stopped(member);
  if (!stream_.is_open()) return;
  if (head.kind == loop_report::sort::progress) {
    read_notes(in);
    return stream_.note_progress(member, number);
  }
  const shared_failure why = failure_in(stream_.members()[member], report.last(in.remaining()));
  if (!stream_.is_open()) return;  // That was the loss of its device.
  if (head.kind == loop_report::sort::broken) return stop_stream(why);
  on_failure(member, number, why);
}

/// Those that were not sent have no number, and so are searched past.
loop_queue::operation_list::iterator loop_queue::find_running(std::uint64_t number) {
  const std::size_t least_before = number - last_retired_ - 1;
  if (least_before >= running_.size()) throw_corrupt("it reports on a loop that it was not sent");
  const auto found = std::ranges::find(running_.begin() + static_cast<std::ptrdiff_t>(least_before), running_.end(),
                                       number, &loop_operation::number);
  if (found == running_.end()) throw_corrupt("it reports on a loop that it was not sent");
  return found;
}

void loop_queue::read_notes(reader& in) {
  while (in.remaining() != 0) {
    const auto note = take_record<loop_note>(in);
    const bytes_view details(in.take(note.size), note.size);
    loop_operation& about = *find_running(note.number);
    reader fields(details);
    if (note.member >= stream_.members().size()) throw_corrupt("it is no member of a loop");
    if (note.kind == loop_note::sort::result && about.reduced && details.size() == about.reduced->bytes.size()) {
      about.reduced->bytes.assign(details);
    } else if (note.kind == loop_note::sort::seconds) {
      about.more().seconds.resize(stream_.members().size());
      about.more().seconds[note.member] = take_record<double>(fields);
    } else if (note.kind == loop_note::sort::rows && about.more().inspection) {
      add_rows(*about.more().inspection, note.member, details);
    } else if (note.kind == loop_note::sort::touches) {
      while (fields.remaining() != 0) about.more().touches.push_back(take_record<shared_touch>(fields));
    } else {
      throw_corrupt("it makes a note that does not suit its loop");
    }
  }
}

/// The first part's error is that of the lowest index.
void loop_queue::on_failure(std::size_t member, std::uint64_t number, const shared_failure& why) {
  if (number <= last_retired_) return;  // Another part's verdict has let that member go on.
  const auto failed = find_running(number);
  if (!failed->site) return stop_stream(why);
  const std::size_t earlier_member = failed->more().failed_member;
  if (!failed->error) {
    why->thrown_by = failed->site->loop.name;
    failed->more().failed_member = member;
  } else if (member < earlier_member && earlier_member < stream_.members().size()) {
    failed->error->error = why->error;
    failed->more().failed_member = member;
  }
  doom(failed, failed->error ? failed->error : why);
}

/// For the first that is running, once all its parts are done. Each has found its own conflicts.
void loop_queue::check_shared_touches() {
  loop_operation& loop = running_.front();
  std::vector<shared_touch>& touches = loop.more().touches;
  std::ranges::sort(touches, {},
                    [](const shared_touch& each) { return std::tuple(each.array, each.element, each.is_write); });
  const auto conflict = std::ranges::adjacent_find(touches, [](const shared_touch& one, const shared_touch& next) {
    return one.array == next.array && one.element == next.element && next.is_write != 0;
  });
  if (conflict == touches.end() || conflict->array >= loop.site->arrays.size()) return;
  const shared_failure why = make_failure(
      conflict_error(loop.site->loop, conflict->array, conflict->element, conflict[1].index, conflict->index));
  why->thrown_by = loop.site->loop.name;
  doom(running_.begin(), why);
}

shared_failure loop_queue::poison_for(const loop_operation& loop, poison_by_array* by_array) {
  for (const std::shared_ptr<reduced_value>& each : loop.inputs) {
    if (each->error) return each->error;
  }
  for (const footprint& used : loop.site->loop.footprints) {
    const poison_map& poison = poison_of(by_array, *loop.site->arrays[used.array]);
    if (poison.empty() || used.access == loop_access::overwrite) continue;
    if (shared_failure found = poison.find(loop.site->touched_by(used))) return found;
  }
  return nullptr;
}

/// A loop that has failed poisons what it writes, and any other replaces what it overwrites.
void loop_queue::spread_poison(loop_operation& loop, poison_by_array* by_array) {
  if (loop.reduced) loop.reduced->error = loop.error;
  for (const footprint& used : loop.site->loop.footprints) {
    if (!loop.error && used.access != loop_access::overwrite) continue;
    poison_map& poison = poison_of(by_array, *loop.site->arrays[used.array]);
    if (loop.error) {
      poison.add(loop.site->written_by(used), loop.error);
    } else if (!poison.empty()) {
      poison.remove(loop.site->written_by(used));
    }
  }
}

/// Follows the failure through the operations that have been issued since, and tells the members which not to run.
/// One that has failed by itself meanwhile has done so on bad data, and gets this error instead.
void loop_queue::doom(const operation_list::iterator& first, const shared_failure& why) {
  std::map<loop_array*, poison_map> spread;
  loop_verdict verdict;
  has_poison_ = true;
  first->error = why;
  for (auto each = first; each != running_.end(); ++each) {
    if (!each->site) continue;
    if (const shared_failure inherited = each != first ? poison_for(*each, &spread) : nullptr) {
      each->error = inherited;
      each->more().failed_member = ~std::size_t{0};
      verdict.skipped.push_back(each->number);
    }
    if (each->error && each->number != 0) verdict.failed.push_back(each->number);
    if (each->kind == loop_operation::sort::loop) spread_poison(*each, &spread);
  }
  for (auto& [array, poison] : spread) {
    for (const poison_map::part& part : poison.parts()) array->poison.add(part.elements, part.why);
  }
  stream_.send_verdict(verdict);
}

void loop_queue::abandon(std::uint64_t serial, const shared_failure& why) {
  const auto found = std::ranges::find(waiting_, serial, &loop_operation::serial);
  if (found != waiting_.end() && !found->error) found->error = why;
}

void loop_queue::lose_process(int process, const shared_failure& why) {
  last_loss_ = why;
  if (stream_.lose_process(process)) stop_stream(why);
}

void loop_queue::lose_space(int space, const shared_failure& why) {
  last_loss_ = why;
  if (stream_.lose_space(space)) stop_stream(why);
}

void loop_queue::stop_stream(const shared_failure& why) {
  if (!stop_cause_) stop_cause_ = why;
  stream_.abort();
}

/// Once all members have stopped. Nobody knows how far the operations that were running had got, so their loops fail,
/// and each array is where it was before them. The ends of leases are done again.
void loop_queue::recover() {
  std::map<loop_array*, std::vector<int>> lost_blocks;
  operation_list to_repeat;
  for (loop_operation& each : running_) {
    if (each.number == 0) continue;
    for (const auto& [array, space] : each.plan->changed_blocks)
      lost_blocks[each.arrays()[array].get()].push_back(space);
  }
  for (const auto& [id, array] : arrays_) roll_back(*array, lost_blocks[array.get()]);

  for (loop_operation& each : std::exchange(running_, {})) {
    const bool was_sent = std::exchange(each.number, 0) != 0;
    if (each.kind == loop_operation::sort::end_of_lease) {
      each.more().leased->leases.front().is_ending = false;
      each.flags = 0;
      to_repeat.push_back(std::move(each));
    } else if (each.kind == loop_operation::sort::loop) {
      if (was_sent && !each.error) each.error = naming_what_is_lost(stop_cause_, describe_lost(*each.site));
      if (each.error) spread_poison(each);
      running_.push_back(std::move(each));
    } else if (!waiting_.empty() && waiting_.front().serial == each.serial && !waiting_.front().error) {
      waiting_.front().error = naming_what_is_lost(stop_cause_, describe_lost(*waiting_.front().site));
    }
  }
  waiting_.insert(waiting_.begin(), std::make_move_iterator(to_repeat.begin()),
                  std::make_move_iterator(to_repeat.end()));
  has_poison_ = true;
  is_inspecting_ = false;
  bytes_in_flight_ = 0;
  last_retired_ = stream_.last_operation();
  ++meetings_;
  stop_cause_ = nullptr;
}

void loop_queue::roll_back(loop_array& array, const std::vector<int>& lost_blocks) {
  if (!array.settled) return;
  distribution left = *array.settled;
  index_set nowhere({0, array.shape.whole.size()});
  for (int space = 0; index(space) < left.valid.size(); ++space) {
    const bool has_lost_block = std::ranges::find(lost_blocks, space) != lost_blocks.end();
    if (has_lost_block) stream_.free_block(array.shape.id, space);
    if (has_lost_block || stream_.lost_spaces()[index(space)]) {
      left.valid[index(space)] = {};
      left.blocks[index(space)] = {};
    }
    nowhere -= left.valid[index(space)];
  }
  for (const poison_map::part& each : array.poison.parts()) nowhere -= each.elements;
  if (!nowhere.empty()) {
    const std::string what = describe_box(array.shape.name, nowhere.bounding_box(array.shape.whole));
    array.poison.add(std::move(nowhere), naming_what_is_lost(stop_cause_, concat(what, ". Write it anew")));
  }
  array.unsettled.clear();
  array.settled = array.present = array.intern(std::move(left));
}

}  // namespace ferry::detail
