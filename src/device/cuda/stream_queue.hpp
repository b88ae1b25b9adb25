#pragma once

#include "device/cuda/context.hpp"

#include <atomic>
#include <deque>
#include <mutex>
#include <vector>

namespace ferry::detail {

/// A CUDA stream, with an event for each mark.
class stream_queue final : public device_queue {
 public:
  stream_queue(const cuda_context& context, CUstream_flags flags);
  ~stream_queue() override;

  void copy(std::byte* to, const std::byte* from, std::size_t size) override;
  void copy_rows(const strided_bytes& to, const strided_bytes& from) override;
  void zero(std::span<std::byte> memory) override;
  mark_number mark() override;
  mark_number reached() override;

  [[nodiscard]] CUstream handle() const noexcept { return stream_; }
  [[nodiscard]] mark_number last_mark() const noexcept { return last_mark_; }

 private:
  CUevent take_event();

  const cuda_context& context_;
  CUstream stream_ = nullptr;
  std::atomic<mark_number> last_mark_{0};
  std::atomic<mark_number> reached_{0};
  std::mutex mutex_;  ///< For the events.
  std::deque<CUevent> pending_;
  std::vector<CUevent> spare_;
};

}  // namespace ferry::detail
