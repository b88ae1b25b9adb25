// The host's side of `fail`.
#pragma once

#include "base/bits.hpp"
#include "device/cuda/context.hpp"
#include "device/kernel/failure.hpp"

#include <ferry/detail/device/cuda_job.hpp>

#include <algorithm>
#include <mutex>
#include <vector>

namespace ferry::detail {

/// Keeps a GPU's `cuda_failure` records for reuse. Thread-safe.
class failure_records {
 public:
  struct record {
    cuda_failure* on_host;
    cuda_failure* on_device;
  };

  explicit failure_records(const cuda_context& context) : context_(context) {}

  record take() {
    std::unique_lock lock(mutex_);
    if (spare_.empty()) {
      constexpr std::size_t count = 256;
      lock.unlock();  // The driver may wait for the device.
      cuda_context::owned_memory memory = context_.allocate_page_locked(count * sizeof(cuda_failure));
      auto* const on_host = reinterpret_cast<cuda_failure*>(memory.get());
      cuda_failure* const on_device = context_.as_device_sees(on_host);
      lock.lock();
      memory_.push_back(std::move(memory));
      for (std::size_t i = 0; i < count; ++i) spare_.push_back({on_host + i, on_device + i});
    }
    spare_.back().on_host->launch = 0;
    return take_last(spare_);
  }

  void give_back(record unused) {
    const std::lock_guard lock(mutex_);
    spare_.push_back(unused);
  }

 private:
  const cuda_context& context_;
  std::mutex mutex_;
  std::vector<cuda_context::owned_memory> memory_;
  std::vector<record> spare_;
};

class cuda_kernel_errors final : public kernel_errors {
 public:
  explicit cuda_kernel_errors(failure_records& records) : records_(records), record_(records.take()) {}
  ~cuda_kernel_errors() override { records_.give_back(record_); }

  cuda_failure_route route_for(const kernel_site& site) {
    auto place = std::find(sites_.begin(), sites_.end(), site);
    if (place == sites_.end()) place = sites_.insert(place, site);
    launches_ = std::max(launches_ + 1, 1U);
    return {record_.on_device, launches_, static_cast<std::uint32_t>(place - sites_.begin())};
  }

  std::exception_ptr take() override {
    cuda_failure& left = *record_.on_host;
    if (std::atomic_ref(left.launch).load(std::memory_order_acquire) == 0) return nullptr;
    left.launch = 0;
    return std::make_exception_ptr(failure_error(sites_.at(left.site), left.text, left.index));
  }

 private:
  failure_records& records_;
  failure_records::record record_;
  std::vector<kernel_site> sites_;
  std::uint32_t launches_ = 0;
};

}  // namespace ferry::detail
