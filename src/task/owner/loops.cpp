// From a loop as the user gave it to one as the graph's queue of loops takes it.
#include "base/text.hpp"
#include "call/preconditions.hpp"
#include "device/back_ends.hpp"
#include "task/owner/graph_state.hpp"

#include <algorithm>
#include <set>

namespace ferry::detail {

/// Those of its targets that run loops.
device_set graph_state::kinds_for_loops() const noexcept {
  device_set kinds = 0;
  for (const worker_description& each : machine_.workers) {
    const device kind = machine_.space(each.space).kind;
    if (kind == device::cpu || back_end_of(kind).runs_loops)
      kinds |= static_cast<device_set>(1U << static_cast<unsigned>(kind));
  }
  return kinds;
}

std::shared_ptr<loop_site> graph_state::make_site(const outgoing_loop& loop, std::uint32_t type) {
  std::vector<shared_array> arrays;
  for (const loop_argument& each : std::span(loop.arguments, loop.argument_count)) {
    arrays.push_back(loops_.array_for(record_of(each.part)));
  }
  auto site = std::make_shared<loop_site>(loop, arrays, owner_->types[type].name);
  if ((kinds_for_loops() & loop.kinds) == 0) {
    throw make_error(
        "the loop ", site->loop.name,
        " can run on none of its graph's targets. A GPU takes only arguments that are trivially copyable, CUDA "
        "needs the file to be compiled with nvcc, and OpenCL runs no loops. Give the graph a CPU target");
  }
  site->type = type;
  loops_.sites().add(site);
  return site;
}

std::shared_ptr<reduced_value> graph_state::reduction_behind(completion& future) const {
  const auto* const result = dynamic_cast<const reduction_result*>(&future);
  if (result != nullptr && result->reduced->graph == number) return result->reduced;
  throw make_error(
      "a loop was given a future that is not that of a parallel_reduce of its own graph. Pass the value, from get()");
}

/// Its starts may be wrong, or its parts too large for the devices. That is known only when its turn has come.
bool graph_state::may_be_refused(const loop_site& site) const {
  if (std::ranges::find(site.loop.footprints, footprint_kind::between, &footprint::kind) !=
      site.loop.footprints.end()) {
    return true;
  }
  std::size_t bytes = 0;
  for (const array_shape& each : site.loop.arrays) bytes += each.whole.size() * each.element_size;
  return bytes > smallest_device_ / 2 && machine_.space(machine_.workers.front().space).is_device();
}

bool graph_state::is_short_of_device_memory() const { return memory_ - memory_left_ > smallest_device_ / 2; }

/// Does all that may release the lock.
task_type_table::lookup graph_state::make_ready_for(const outgoing_loop& loop) {
  task_functions functions;
  functions.fill({loop.callable});
  task_type_table::lookup found = owner_->types.look_up(functions, loop.values.codes, planning_lock);
  check_open();
  constexpr std::size_t loops_per_poll = 256;
  if (++submitted_ % loops_per_poll == 0) owner_->poll();
  wait_for_room();
  return found;
}

completion* graph_state::submit(const outgoing_loop& loop) {
  zero_old_values(loop);
  return enter(loop, make_ready_for(loop));
}

completion* graph_state::enter(const outgoing_loop& loop, const task_type_table::lookup& found) {
  loop_arrays_.clear();
  std::vector<const array_state*> overwritten;  // Those with old values.
  for (const loop_argument& each : std::span(loop.arguments, loop.argument_count)) {
    const array_state& array = state_of(each.part);
    loop_arrays_.push_back(array.record->id);
    array.is_known_to_loops = true;
    if (array.has_old_values) overwritten.push_back(&array);
  }

  loop_operation added;
  added.site = loops_.sites().find(loop, loop_arrays_);
  if (!added.site) added.site = make_site(loop, found.type);
  for (const loop_argument& each : std::span(loop.arguments, loans_ != 0 ? loop.argument_count : 0)) {
    loops_.check_not_borrowed(record_of(each.part));
  }
  for (completion* each : std::span(loop.futures, loop.future_count)) added.inputs.push_back(reduction_behind(*each));
  added.values.assign(loop.values.view());
  if (append_task_preconditions(added.values, found.preconditions)) added.flags = loop_command::has_preconditions;

  added.serial = ++owner_->counters.last_serial;
  if (!loop.identity.empty()) {
    added.reduced = std::make_shared<reduced_value>();
    added.reduced->graph = number;
    added.reduced->serial = added.serial;
    added.reduced->bytes.assign(loop.identity);
  }
  task_result* const result = added.reduced ? new reduction_result(*owner_, added.reduced)
                                            : new task_result(*owner_, number, {nullptr, added.serial});
  added.result = result;
  order_copies_after(*result, loop.values.global_uses);
  loop_admission admission{.is_decided = added.site->is_admitted || !may_be_refused(*added.site), .refusal = nullptr};
  if (!admission.is_decided) added.more().admission = &admission;
  const bool is_short = added.site->least_seconds < short_task_seconds || loops_.keeps_members_busy();

  ++pending_tasks_;
  pending_bytes_ += added.weight = added.values.size();
  owner_->note_submission();
  const loop_operation& entered = loops_.submit(std::move(added));
  if (plan().keeps_history()) note_history(entered);
  for (const array_state* each : overwritten) each->has_old_values = false;
  const double present = clock();
  if (spares_.is_due(present)) trim_spares(present);
  advance(present);
  owner_->send_or_keep(is_short && admission.is_decided, present);

  if (!admission.is_decided) wait_until([&admission](std::size_t /*earlier_tasks*/) { return admission.is_decided; });
  if (!admission.refusal) return result;
  for (const array_state* each : overwritten) each->has_old_values = true;
  result->abandon();
  std::rethrow_exception(admission.refusal);
}

void graph_state::retire(loop_operation& loop) {
  pending_bytes_ -= loop.weight;
  auto* const result = static_cast<task_result*>(loop.result);
  if (loop.reduced) result->value.assign(loop.reduced->bytes.view());
  if (settings_.keep_history) history_[loop.serial].fate = loop.error || !loop.site ? "failed" : "loop";
  finish(loop.serial, loop.error, result);
}

void graph_state::note_lease(std::uint64_t lease) {
  if (plan().keeps_history()) lease_histories_[lease];
}

void graph_state::note_history(const loop_operation& loop) {
  if (settings_.keep_history) history_[loop.serial].name = loop.site->loop.name;
  std::set<std::uint64_t> earlier;
  for (std::size_t array = 0; array < loop.site->arrays.size(); ++array) {
    lease_history& users = lease_histories_[loop.site->arrays[array]->leases.back().planned->serial];
    earlier.insert(users.writers.begin(), users.writers.end());
    if (loop.site->writes[array]) {
      earlier.insert(users.readers.begin(), users.readers.end());
      users = {{loop.serial}, {}};
    } else {
      users.readers.push_back(loop.serial);
    }
  }
  for (const std::shared_ptr<reduced_value>& each : loop.inputs) earlier.insert(each->serial);
  for (const std::uint64_t each : earlier) note_dependency(each, loop.serial);
}

}  // namespace ferry::detail
