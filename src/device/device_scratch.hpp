#pragma once

#include <ferry/scratch.hpp>

#include <memory>
#include <mutex>
#include <vector>

namespace ferry::detail {

/// The scratch memory of one device. Its kernels run in order, so a block that has been dropped can be the next scratch
/// at once, although it must not go back to the device's pool before they have run. Thread-safe.
class device_scratch : public std::enable_shared_from_this<device_scratch> {
 public:
  /// A block that has been dropped and has room for `size` bytes, or null.
  scratch_block* reuse(std::size_t size);
  scratch_block* adopt(std::shared_ptr<std::byte> memory, std::size_t size);

  /// What has been dropped since the last call. Keep it until the kernels that are queued now have run.
  std::vector<std::shared_ptr<std::byte>> take_dropped();

 private:
  class block;

  struct dropped_block {
    std::weak_ptr<std::byte> memory;
    std::size_t size;
  };

  void drop(std::shared_ptr<std::byte> memory, std::size_t size);

  std::mutex mutex_;
  std::vector<dropped_block> reusable_;
  std::vector<std::shared_ptr<std::byte>> dropped_;
};

}  // namespace ferry::detail
