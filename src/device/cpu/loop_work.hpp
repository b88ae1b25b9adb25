#pragma once

#include "base/spin_lock.hpp"
#include "device/kernel/failure.hpp"

#include <ferry/detail/device/cpu_loops.hpp>

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <exception>
#include <mutex>

namespace ferry::detail {

/// A loop whose parts several threads run. It keeps the exception of the lowest part that has failed.
class loop_work {
 public:
  loop_work(loop_runner runner, const void* body) noexcept : runner_(runner), body_(body) {}

  /// Leaves out a part that lies beyond a failed one.
  void run(loop_part part) const noexcept {
    if (part.begin > failed_at_.load(std::memory_order_relaxed)) return;
    try {
      const kernel_failure::scope in_kernel(failure_);
      runner_(body_, part);
    } catch (...) {
      const std::lock_guard lock(error_lock_);
      if (part.begin > failed_at_) return;
      error_ = std::current_exception();
      failed_at_ = part.begin;
    }
  }

  void throw_any_error(const kernel_site& site) const {
    if (error_) std::rethrow_exception(error_);
    failure_.throw_if_any(site);
  }

 private:
  loop_runner runner_;
  const void* body_;
  mutable std::atomic<std::size_t> failed_at_{~std::size_t{0}};
  mutable spin_lock error_lock_;
  mutable std::exception_ptr error_;
  mutable kernel_failure failure_;
};

/// Cuts `count` items into contiguous parts whose lengths differ by one at most.
class even_parts {
 public:
  even_parts(std::size_t count, std::size_t parts) noexcept : each_(count / parts), longer_parts_(count % parts) {}

  loop_part operator[](std::size_t number) const noexcept { return {start_of(number), start_of(number + 1)}; }

 private:
  [[nodiscard]] std::size_t start_of(std::size_t part) const noexcept {
    return part * each_ + std::min(part, longer_parts_);
  }

  std::size_t each_;
  std::size_t longer_parts_;
};

}  // namespace ferry::detail
