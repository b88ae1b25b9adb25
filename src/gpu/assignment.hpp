// Which process drives which device. It is a pure function of what each process sees.
#pragma once

#include "device/driver.hpp"

#include <ferry/options.hpp>

#include <span>
#include <string>
#include <vector>

namespace ferry::detail {

struct visible_devices {
  int rank = 0;
  std::string node;
  bool is_target = true;  ///< False for a host that has targets.
  std::vector<device_description> devices;
};

struct assigned_device {
  std::int32_t rank = 0;
  std::int32_t ordinal = 0;  ///< As that process numbers it.
  device_description description;
};

/// Gives each device to one of the processes that see it, ordered by rank and ordinal. The processes are by rank.
/// `mode` is not `automatic`.
std::vector<assigned_device> assign_devices(std::span<const visible_devices> processes, device_mapping_mode mode);

inline constexpr std::int32_t no_device = -1;

/// For each process, the place in `assigned` of the device that it is to use, or `no_device` if its node has none.
/// That is the first that it drives, or else the least shared of those that it sees, or else of its node's.
std::vector<std::int32_t> choose_local_devices(std::span<const visible_devices> processes,
                                               std::span<const assigned_device> assigned);

}  // namespace ferry::detail
