// What a host and its local targets share at start-up.
#pragma once

#include "base/doorbell.hpp"
#include "runtime/membership.hpp"

#include <atomic>
#include <numeric>

namespace ferry::detail {

/// Lies in shared memory, followed by one `process_info` per process.
struct startup_table {
  static std::size_t size_for(int processes) {
    return round_up(sizeof(startup_table) + index(processes) * sizeof(process_info), shared_file::granule);
  }

  std::span<process_info> infos() { return {reinterpret_cast<process_info*>(this + 1), index(processes)}; }

  std::int32_t processes;
  std::uint16_t session;
  std::uint64_t transport_area;
  std::uint64_t core_table;
  std::atomic<std::int32_t> targets_present;
  doorbell all_present;
};

/// The value of `start_variable`: these numbers, apart by spaces.
struct start_arguments {
  std::uint32_t protocol = 0;
  int rank = 0;
  int processes = 0;
  int file = -1;
  int host_pipe = -1;  ///< A pipe that only the host can write to, so it closes when the host dies.
  std::uint64_t table_offset = 0;
};

/// Completes `job`, which has its file and its rank.
inline void connect_locally(membership& job, const startup_table& table) {
  std::vector<int> ranks(index(table.processes));
  std::iota(ranks.begin(), ranks.end(), 0);
  job.session = table.session;
  job.near = std::make_unique<shm_transport>(*job.file, table.transport_area, ranks, job.rank, table.processes);
  job.routes.assign(ranks.size(), job.near.get());
}

}  // namespace ferry::detail
