// The processor that loops would move to.
#pragma once

#include <optional>
#include <string>

namespace advisor {

struct device {
  std::string name;
  bool is_gpu;
  double threads;          ///< The iterations that it runs at once.
  double thread_slowdown;  ///< The time of one iteration there, against that on a core of the host.
  double fp32_per_second;
  double fp64_per_second;
  double memory_bytes_per_second;
  double memory_bytes;
  double launch_seconds;
  double copy_seconds;  ///< Of the smallest copy.
  double copy_bytes_per_second;
};

/// Throws `ferry::error`, which lists them, if there is none of that name.
device built_in_device(const std::string& name);

/// From a file of `ferry probe`: that target, or else the first GPU, or else all CPU targets together. Throws
/// `ferry::error`.
device device_from_profile(const std::string& path, std::optional<int> target);

}  // namespace advisor
