// How the targets of a process are numbered, in messages and in target IDs.
#pragma once

#include "device/driver.hpp"

#include <ferry/device.hpp>

#include <algorithm>
#include <cstdint>

namespace ferry::detail {

/// Which of a process's targets: its CPU, then `max_devices` for each other kind, in the order of `ferry::device`.
/// It is one byte of a call's header, which leaves room for four such kinds, the last with one device fewer.
using unit_number = std::uint8_t;
static_assert(device_kinds <= 5);

inline constexpr int max_devices = 64;
inline constexpr unit_number cpu_unit = 0;
inline constexpr unit_number last_unit = std::min<std::size_t>((device_kinds - 1) * max_devices, UINT8_MAX);

constexpr unit_number unit_for(device kind, int ordinal) noexcept {
  return static_cast<unit_number>(1 + (static_cast<int>(kind) - 1) * max_devices + ordinal);
}

constexpr device kind_of(unit_number unit) noexcept {
  return static_cast<device>((unit + max_devices - 1) / max_devices);
}

constexpr int ordinal_of(unit_number unit) noexcept { return (unit - 1) % max_devices; }

constexpr int most_devices_of(device kind) noexcept { return std::min(max_devices, last_unit + 1 - unit_for(kind, 0)); }

/// The IDs of devices follow those of the processes. First comes a block of this many for each process, and then
/// another for each with its further units. So a new kind changes no ID of the others.
inline constexpr int ids_per_block = 2 * max_devices;

constexpr int device_id(int processes, int rank, unit_number unit) noexcept {
  const int block = (unit - 1) / ids_per_block * processes + rank;
  return processes + block * ids_per_block + (unit - 1) % ids_per_block;
}

// The way back, for an `id` of at least `processes`. One that no device can have gives more than `last_unit`.
constexpr int rank_of_device(int processes, int id) noexcept { return (id - processes) / ids_per_block % processes; }

constexpr int unit_of_device(int processes, int id) noexcept {
  const int block = (id - processes) / ids_per_block;
  return 1 + block / processes * ids_per_block + (id - processes) % ids_per_block;
}

}  // namespace ferry::detail
