// The interface that the CPU and the accelerators give the runtime.
#pragma once

#include "device/cpu/node_memory.hpp"

#include <memory>
#include <span>

namespace ferry::detail {

class accelerator;

/// Bytes that stay in place for as long as this lives.
struct pinned_region {
  std::span<std::byte> bytes{};
  accelerator* device = nullptr;  ///< Null if the CPU can address them.
  pinned_block shared_block{};
  std::shared_ptr<std::byte> device_block{};
};

/// The memory of a device that this process drives. Thread-safe. Failures throw `ferry::error`.
class local_device {
 public:
  local_device() = default;
  local_device(const local_device&) = delete;
  local_device& operator=(const local_device&) = delete;
  virtual ~local_device() = default;

  /// Zeroed. It may take long.
  virtual block_id allocate(std::size_t size, std::size_t alignment) = 0;

  /// Makes `pin` fail from now on. It is quick.
  virtual void retire(block_id block) = 0;

  /// Frees a retired block once nobody has it pinned. It may take long.
  virtual void release(block_id block) = 0;

  /// The whole block; with no address if it has been retired.
  virtual pinned_region pin(block_id block) = 0;
};

}  // namespace ferry::detail
