#include "device/cpu/core_share.hpp"

#include "base/bits.hpp"
#include "base/machine.hpp"
#include "transport/shared_file.hpp"

#include <pthread.h>

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

namespace ferry::detail {
namespace {

/// All zeros for the host, and for a process of another machine.
struct core_entry {
  std::atomic<std::uint64_t> mask;  ///< A hash of its affinity mask.
  std::atomic<std::int32_t> share;
  std::atomic<std::int32_t> in_use;  ///< Its share unless that is lent, and what it has borrowed.
};

struct core_table {
  mapping memory;
  std::span<core_entry> entries;  ///< By rank.
  core_entry& own;
  int usable;                                   ///< The size of the mask.
  int capacity = 0;                             ///< 0 until a loop needs it.
  std::vector<const core_entry*> neighbours{};  ///< This target too.
};

constinit core_table* joined_table = nullptr;  ///< Never destroyed: a loop on a user's thread may outlast the runtime.

/// The entry is the parent's.
void stop_borrowing_after_fork() { may_borrow_cores = false; }

}  // namespace

std::size_t core_table_size(int processes) {
  return round_up(index(processes) * sizeof(core_entry), shared_file::granule);
}

void join_core_table(mapping table, int processes, int rank, int share) {
  const cpu_list cpus = allowed_cpus();
  const std::span entries(table.as<core_entry>(), index(processes));
  core_entry& own = entries[index(rank)];
  own.mask = hash_bytes(0, std::as_bytes(std::span(cpus)));
  own.share = share;
  joined_table = new core_table{std::move(table), entries, own, static_cast<int>(cpus.size())};
  cores_are_lent = true;
  may_borrow_cores = joined_table->usable > share;
  pthread_atfork(nullptr, nullptr, stop_borrowing_after_fork);
}

void lend_cores() noexcept {
  if (joined_table == nullptr || std::exchange(cores_are_lent, true)) return;
  joined_table->own.in_use -= joined_table->own.share;
  time_loops_anew();
}

void take_cores_back() noexcept {
  cores_are_lent = false;
  joined_table->own.in_use += joined_table->own.share;
}

void free_cores_of(int rank) noexcept {
  if (joined_table != nullptr) joined_table->entries[index(rank)].in_use = 0;
}

std::size_t cores_within_reach() {
  if (!may_borrow_cores.load(std::memory_order_relaxed)) return 0;
  core_table& table = *joined_table;
  if (table.capacity != 0) return index(table.capacity);
  int shares = 0;
  table.neighbours.clear();
  for (const core_entry& each : table.entries) {
    if (each.share == 0 || each.mask != table.own.mask) continue;
    table.neighbours.push_back(&each);
    shares += each.share;
  }
  table.capacity = std::min({shares, table.usable, control_groups().cpu_quota().value_or(shares)});
  table.capacity = std::max<int>(table.capacity, table.own.share);
  may_borrow_cores = table.capacity > table.own.share;
  return index(table.capacity);
}

int idle_cores() noexcept {
  int idle = joined_table->capacity;
  for (const core_entry* each : joined_table->neighbours) idle -= std::max(each->in_use.load(), 0);
  return idle;
}

std::size_t borrow_cores(std::size_t most) noexcept {
  const int wanted = static_cast<int>(std::min(most, index(std::max(idle_cores(), 0))));
  if (wanted == 0) return 0;
  joined_table->own.in_use += wanted;
  // Of two targets that have taken the same cores, at least one sees it here.
  const int excess = std::clamp(-idle_cores(), 0, wanted);
  return_cores(index(excess));
  return index(wanted - excess);
}

void return_cores(std::size_t count) noexcept {
  if (count != 0) joined_table->own.in_use -= static_cast<std::int32_t>(count);
}

}  // namespace ferry::detail
