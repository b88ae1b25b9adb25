#pragma once

#include <ferry/device.hpp>
#include <ferry/error.hpp>
#include <ferry/send_as_bytes.hpp>

#include <compare>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>  // Declares std::hash.
#include <vector>

namespace ferry {

namespace detail {
class process_table;
}

/// What `target::info()` gives.
struct target_info {
  std::string host_name;   ///< Of its node.
  int cores = 0;           ///< A CPU target's share of its node's cores; a GPU's multiprocessors or compute units.
  std::size_t memory = 0;  ///< Bytes. The CPU targets of a node share them.
  std::string isa;         ///< "x86-64" or "aarch64"; for CUDA as in "sm_90"; "opencl".
  std::string name;        ///< The model of a GPU, or "CPU".
  int process = 0;         ///< The `id()` of the host or CPU target whose process drives it.
};

/// A device of a process. It is small, can be compared, hashed and sent, and is valid while its runtime lives.
/// A default-constructed target is none, and using it throws `ferry::error`.
class target {
 public:
  target() = default;

  /// Unique in the job. The host's is 0, and under MPI a CPU target's is its rank. Those of GPUs have gaps.
  [[nodiscard]] int id() const noexcept { return id_; }

  /// CPU, CUDA, OpenCL or emulated.
  [[nodiscard]] device kind() const noexcept { return kind_; }

  /// Sends no message, except that the first about a kind of GPU may ask the host.
  [[nodiscard]] target_info info() const;

  /// Targets are ordered by `id()`.
  bool operator==(const target&) const = default;  // nvcc does not derive it from the next.
  std::strong_ordering operator<=>(const target&) const = default;

 private:
  friend class detail::process_table;

  target(int id, device kind, std::uint16_t session) noexcept : id_(id), kind_(kind), session_(session) {}

  std::int32_t id_ = -1;
  device kind_ = device::cpu;
  std::uint16_t session_ = 0;  ///< Tells the targets of successive runtimes apart.
};

template <>
inline constexpr bool send_as_bytes<target> = true;

/// The targets of one kind, by ascending `id()`. Every process of the job gets the same list, lost targets included.
/// The first use for a kind of GPU starts its driver, which may take a second.
std::vector<target> targets(device kind = device::cpu);

/// The target of that kind for this process, such as the GPU of an MPI rank: the first that it drives or, if it drives
/// none, one of its node's. The processes of a node share those evenly. Not collective, and always the same.
/// Throws `ferry::error` if the node has none.
target local_target(device kind);

/// The targets of every kind, by ascending `id()`.
std::vector<target> all_targets();

/// Why a node has no target of that kind, or fewer than it might: one line for each node and cause.
std::vector<std::string> why_missing(device kind);

/// The process that runs `main`. It can be called on, but is among `targets()` only if there is no other.
target host();

/// Where this code runs.
target this_target();

/// A target has died or exited, or a GPU has had a fault. `what()` names the signal, the exit status or the fault.
class target_lost : public error {
 public:
  target_lost(ferry::target lost, const std::string& what) : error(what), target_(lost) {}

  /// The one that was lost.
  [[nodiscard]] ferry::target target() const noexcept { return target_; }

 private:
  ferry::target target_;
};

}  // namespace ferry

/// Lets a target be the key of an unordered container.
template <>
struct std::hash<ferry::target> {
  std::size_t operator()(const ferry::target& target) const noexcept { return static_cast<std::size_t>(target.id()); }
};
