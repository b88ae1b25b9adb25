// What the planner knows of a machine. Nothing in it needs a process to exist.
#pragma once

#include <ferry/device.hpp>

#include <cstddef>
#include <cstdint>
#include <vector>

namespace ferry::detail {

/// A set of kinds of device.
using device_set = std::uint8_t;
inline constexpr device_set any_device = (1U << device_kinds) - 1;
inline constexpr device_set cpus_only = 1U << static_cast<unsigned>(device::cpu);

constexpr bool includes(device_set kinds, device kind) noexcept {
  return (kinds & (1U << static_cast<unsigned>(kind))) != 0;
}

struct link_speed {
  [[nodiscard]] double seconds_for(std::size_t bytes) const noexcept {
    return bytes == 0 ? 0 : latency + static_cast<double>(bytes) / bytes_per_second;
  }

  double latency = 10e-6;
  double bytes_per_second = 10e9;
};

/// Where data can be: the memory that the processes of a node share, or that of a device.
struct memory_space {
  [[nodiscard]] bool is_device() const noexcept { return kind != device::cpu; }

  device kind = device::cpu;
  int node = 0;                  ///< The space of its node, which for a node is itself.
  int target_id = 0;             ///< Stands for it in messages.
  std::vector<int> processes{};  ///< Those that can reach it.
  link_speed link{};             ///< To other nodes, or for a device to its node.
  std::size_t capacity = 0;      ///< The bytes that the graph may use.
};

/// A target that runs tasks.
struct worker_description {
  int space = 0;
  int process = 0;
  int target_id = 0;
  int model = 0;     ///< Workers of one model take the same time for a task.
  double speed = 1;  ///< Relative to the others, for a task that its model has not run yet.
};

struct machine {
  [[nodiscard]] const memory_space& space(int number) const { return spaces[static_cast<std::size_t>(number)]; }
  [[nodiscard]] const worker_description& worker(int number) const { return workers[static_cast<std::size_t>(number)]; }

  /// The bytes that the graph may use in all spaces of those kinds.
  [[nodiscard]] std::size_t capacity(device_set kinds) const noexcept {
    std::size_t bytes = 0;
    for (const memory_space& each : spaces) bytes += includes(kinds, each.kind) ? each.capacity : 0;
    return bytes;
  }

  std::vector<memory_space> spaces;
  std::vector<worker_description> workers;  ///< Those of a space are next to each other.
  int home = 0;                             ///< The node of the graph's owner.
  int owner = 0;                            ///< That process.
  bool mixes_isas = false;
};

}  // namespace ferry::detail
