#pragma once

#include "device/driver.hpp"

#include <ferry/device.hpp>

#include <cstdint>

namespace ferry::detail {

/// Which of a process's targets: its CPU, then its CUDA devices by ordinal, then its OpenCL devices.
using unit_number = std::uint8_t;

inline constexpr unit_number cpu_unit = 0;
inline constexpr unit_number last_unit = 2 * max_devices;

constexpr unit_number unit_for(device kind, int ordinal) noexcept {
  return static_cast<unit_number>(1 + ordinal + (kind == device::opencl ? max_devices : 0));
}

constexpr device kind_of(unit_number unit) noexcept {
  if (unit == cpu_unit) return device::cpu;
  return unit <= max_devices ? device::cuda : device::opencl;
}

constexpr int ordinal_of(unit_number unit) noexcept { return (unit - 1) % max_devices; }

}  // namespace ferry::detail
