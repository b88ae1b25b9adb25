#pragma once

#include <cstddef>
#include <optional>
#include <string>

namespace ferry {

/// What carries messages.
enum class transport_mode {
  automatic,  ///< Shared memory within a node, MPI between nodes.
  mpi,        ///< MPI for everything.
};

/// How processes are placed on cores.
enum class bind_mode {
  automatic,  ///< Pins to no single core, so that two jobs can share a machine.
  cores,      ///< Pins every process, the host too.
  none,       ///< Leaves it to the kernel.
};

/// Which process of a node drives each of its GPUs.
enum class device_mapping_mode {
  automatic,  ///< `node` with no launcher, and `rank` under one.
  node,       ///< The first drives them all. On the host's node that is the host.
  rank,       ///< One each, as far as there are processes.
};

/// Which runs of a graph's loops are checked against their footprints.
enum class check_mode {
  automatic,  ///< The first, the first after an index array has changed, and a small sample of the rest.
  all,        ///< Every one.
};

/// Settings of a runtime. The environment variable named beside a field overrides it.
struct options {
  /// `FERRY_TARGETS`: the number of local targets, by default one per usable core. 0 makes the host the only target.
  /// Under a launcher the ranks are the targets, and this is ignored.
  std::optional<int> targets{};

  /// `FERRY_TARGET_COMMAND`: a shell command that starts a local target, instead of this program.
  /// The program's arguments are appended.
  std::string target_command{};

  /// `FERRY_TRANSPORT`
  transport_mode transport = transport_mode::automatic;

  /// `FERRY_BIND`
  bind_mode bind = bind_mode::automatic;

  /// Bytes of stack for each call and continuation; at least 64 KiB. Only what is touched takes memory.
  /// 0 follows `ulimit -s`, with at least 8 MiB, and 512 MiB for unlimited.
  std::size_t stack_size = 0;

  /// `FERRY_REPORT_WAITS`: after a wait of this many seconds, a process prints who waits for what. 0 is never.
  double report_waits = 0;

  /// `FERRY_DEVICE_MAPPING`
  device_mapping_mode device_mapping = device_mapping_mode::automatic;

  /// `FERRY_TRACE`: a file for the timeline of the whole job, which the host writes when the runtime ends.
  std::string trace{};

  /// `FERRY_PROFILE`: a machine profile from `ferry probe --json`, by which graphs place their tasks.
  std::string profile{};

  /// In a target process, the runtime's constructor returns when the job has ended, instead of exiting.
  bool targets_return = false;

  /// `FERRY_EMULATED_GPUS`: the number of targets of the kind `device::emulated` on each node. The host's counts.
  int emulated_gpus = 0;

  /// `FERRY_CHECK`
  check_mode check = check_mode::automatic;
};

}  // namespace ferry
