#include "call/object_table.hpp"

#include "base/text.hpp"
#include "call/service.hpp"
#include "message/code_pointer.hpp"

#include <ferry/detail/call/object_calls.hpp>

namespace ferry::detail {
namespace {

bool is_virtual(const method_bits& method) noexcept {
#if defined(__aarch64__)
  return (method.adjustment & 1) != 0;
#else
  return (method.code_or_slot & 1U) != 0;
#endif
}

std::uint64_t check_of(std::uintptr_t slot, std::ptrdiff_t adjustment) noexcept {
  return mix(mix(1, slot), static_cast<std::uint64_t>(adjustment));
}

}  // namespace

std::uint64_t object_table::add(const entry& added) {
  runtime_lock.assert_held();
  entries_.emplace(++last_slot_, added);
  return last_slot_;
}

const object_table::entry* object_table::find(std::uint64_t slot) const noexcept {
  runtime_lock.assert_held();
  const auto found = entries_.find(slot);
  return found != entries_.end() ? &found->second : nullptr;
}

void object_table::release(std::uint64_t slot) {
  const auto node = entries_.extract(slot);
  if (!node) return;
  auto* const destruction = new one_time_job<job>([doomed = node.mapped()] { doomed.destroy(doomed.object); });
  destruction->strand = strand_of_a_call;
  node.mapped().jobs->enqueue(*destruction);
}

void object_table::release_all(bool also_those_made_by_calls) {
  std::vector<std::uint64_t> slots;
  for (const auto& [slot, each] : entries_) {
    if (also_those_made_by_calls || !each.was_made_by_a_call) slots.push_back(slot);
  }
  for (; !slots.empty(); slots.pop_back()) release(slots.back());
}

resource adopt_object(void* object, void (*destroy)(void*), const std::type_info& type) {
  runtime_context& runtime = runtime_context::current();
  const runtime_guard lock(runtime_lock);
  scheduler& jobs = runtime.progress.own_jobs();
  const auto* maker = dynamic_cast<const call_job*>(jobs.running_job());
  const bool by_a_call = maker != nullptr && (maker->head.strand & strand_of_a_call) != 0;
  const std::uint64_t slot = runtime.get<call_service>().objects.add({object, destroy, &type, &jobs, by_a_call});
  return {jobs.self, slot, 0, resource::object};
}

void* find_object(const resource& name, const std::type_info& type) {
  const object_table& objects = service_of<call_service>().objects;
  const runtime_guard lock(runtime_lock);
  const object_table::entry* found = objects.find(name.slot);
  if (found == nullptr)
    throw make_error("the remote ", demangle(type.name()), " has been destroyed, as the runtime is ending");
  if (*found->type != type) throw_corrupt("it takes a remote object for another type");
  return found->object;
}

void write_method(writer& out, method_bits method, const std::type_info& type, code_pointer owner) {
  const std::uintptr_t slot = is_virtual(method) ? method.code_or_slot : 0;
  write_value(out, is_virtual(method));
  write_code_pointer(out, is_virtual(method) ? owner : std::bit_cast<code_pointer>(method.code_or_slot), type);
  if (is_virtual(method)) note_code(out, slot & ~std::uintptr_t{1}, true);
  write_value(out, method_bits{slot, method.adjustment});
  write_value(out, check_of(slot, method.adjustment));
}

method_bits read_method(reader& in, const std::type_info& type) {
  const bool was_virtual = read_value<bool>(in);
  const code_pointer code = read_code_pointer(in, type);
  auto method = read_value<method_bits>(in);
  const bool is_whole = read_value<std::uint64_t>(in) == check_of(method.code_or_slot, method.adjustment);
  if (!is_whole || code == nullptr || was_virtual != is_virtual(method))
    throw_corrupt("a method pointer fails its check");
  if (!was_virtual) method.code_or_slot = std::bit_cast<std::uintptr_t>(code);
  return method;
}

}  // namespace ferry::detail
