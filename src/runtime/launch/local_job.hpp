// What a host and its local targets share at start-up.
#pragma once

#include "base/doorbell.hpp"
#include "runtime/membership.hpp"

#include <atomic>
#include <numeric>

namespace ferry::detail {

/// Lies in shared memory, followed by one card per process.
struct roll_call {
  static std::size_t size_for(int processes) {
    return round_up(sizeof(roll_call) + index(processes) * sizeof(process_info), shared_file::granule);
  }

  std::span<process_info> cards() { return {reinterpret_cast<process_info*>(this + 1), index(processes)}; }

  std::int32_t processes;
  std::uint16_t session;
  std::uint64_t transport_area;
  std::uint64_t core_table;
  std::atomic<std::int32_t> targets_present;
  doorbell all_present;
};

/// The value of `start_variable`: these numbers, apart by spaces.
struct start_ticket {
  std::uint32_t protocol = 0;
  int rank = 0;
  int processes = 0;
  int file = -1;
  int lifeline = -1;  ///< A pipe that only the host can write to, so it closes when the host dies.
  std::uint64_t roll_offset = 0;
};

/// Completes `job`, which has its file and its rank.
inline void connect_locally(membership& job, const roll_call& roll) {
  std::vector<int> ranks(index(roll.processes));
  std::iota(ranks.begin(), ranks.end(), 0);
  job.session = roll.session;
  job.near = std::make_unique<shm_transport>(*job.file, roll.transport_area, ranks, job.rank, roll.processes);
  job.routes.assign(ranks.size(), job.near.get());
}

}  // namespace ferry::detail
