#include "device/device_scratch.hpp"

#include <algorithm>

namespace ferry::detail {

class device_scratch::block final : public scratch_block {
 public:
  block(std::weak_ptr<device_scratch> owner, std::shared_ptr<std::byte> memory, std::size_t size) noexcept
      : owner_(std::move(owner)), memory_(std::move(memory)), size_(size) {
    data = memory_.get();
  }

  /// One that has outlived its device is left, as its pool is gone.
  void release() noexcept override {
    const std::shared_ptr<device_scratch> owner = owner_.lock();
    if (!owner) return;
    owner->drop(std::move(memory_), size_);
    delete this;
  }

 private:
  std::weak_ptr<device_scratch> owner_;
  std::shared_ptr<std::byte> memory_;
  std::size_t size_;
};

scratch_block* device_scratch::reuse(std::size_t size) {
  const std::lock_guard lock(mutex_);
  std::erase_if(reusable_, [](const dropped_block& each) { return each.memory.expired(); });
  const auto fits = [size](const dropped_block& each) { return each.size >= size && each.size / 2 <= size; };
  const auto found = std::find_if(reusable_.begin(), reusable_.end(), fits);
  if (found == reusable_.end()) return nullptr;
  std::shared_ptr<std::byte> memory = found->memory.lock();
  const std::size_t capacity = found->size;
  reusable_.erase(found);
  std::erase(dropped_, memory);
  return memory ? adopt(std::move(memory), capacity) : nullptr;
}

scratch_block* device_scratch::adopt(std::shared_ptr<std::byte> memory, std::size_t size) {
  return new block(weak_from_this(), std::move(memory), size);
}

void device_scratch::drop(std::shared_ptr<std::byte> memory, std::size_t size) {
  const std::lock_guard lock(mutex_);
  reusable_.push_back({memory, size});
  dropped_.push_back(std::move(memory));
}

std::vector<std::shared_ptr<std::byte>> device_scratch::take_dropped() {
  const std::lock_guard lock(mutex_);
  return std::exchange(dropped_, {});
}

}  // namespace ferry::detail
