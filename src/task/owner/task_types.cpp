#include "task/owner/task_types.hpp"

#include "call/preconditions.hpp"
#include "runtime/trace/recorder.hpp"
#include "task/plan/array_record.hpp"

#include <bit>

namespace ferry::detail {

bool task_type::admit_check(const step& task) noexcept {
  constexpr std::size_t least_runs = 4;
  constexpr std::size_t most_runs = 256;
  constexpr std::size_t most_bytes = std::size_t{16} << 20U;
  if (checked_runs >= most_runs || (checked_runs >= least_runs && checked_bytes >= most_bytes)) return false;
  std::size_t bytes = 0;
  for (const use& used : task.uses) bytes += used.is_out_slice() ? used.array->bytes_of(used.where) : 0;
  if (bytes == 0) return false;
  ++checked_runs;
  checked_bytes += bytes;
  return true;
}

task_type_table::lookup task_type_table::look_up(const task_functions& functions, const code_list* arguments,
                                                 spin_lock& lock) {
  std::array<callable_ref, device_kinds> by_kind;
  for (std::size_t kind = 0; kind < device_kinds; ++kind) by_kind[kind] = functions[kind].callable;
  if (types_.empty() || types_[last_used_].by_kind != by_kind) last_used_ = number_of(by_kind, lock);
  const std::uint32_t type = last_used_;
  if (!types_[type].reaches_globals && arguments == nullptr && outgoing_environment == 0) return {type, {}};
  const unlocked while_reading_globals(lock);
  return {type, task_preconditions(by_kind, arguments)};
}

std::uint32_t task_type_table::number_of(const decltype(task_type::by_kind)& by_kind, spin_lock& lock) {
  const auto key = std::bit_cast<decltype(numbers_)::key_type>(by_kind);
  if (const auto found = numbers_.find(key); found != numbers_.end()) return found->second;

  task_type added{by_kind};
  for (std::size_t kind = 0; kind < device_kinds; ++kind) {
    if (by_kind[kind].entry == nullptr) continue;
    const unlocked while_asking_the_loader(lock);
    added.identities[kind] = describe(by_kind[kind]);
    added.reaches_globals |= reaches_globals(by_kind[kind]);
    if (added.name.empty()) added.name = short_name(display_name(added.identities[kind]));
  }
  const auto [place, is_new] = numbers_.try_emplace(key, static_cast<std::uint32_t>(types_.size()));
  if (is_new) types_.push_back(std::move(added));
  return place->second;
}

}  // namespace ferry::detail
