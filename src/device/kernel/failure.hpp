// How errors name a kernel, and what `fail` leaves on a CPU.
#pragma once

#include "base/spin_lock.hpp"
#include "base/thread_context.hpp"

#include <ferry/detail/device/kernel_site.hpp>
#include <ferry/error.hpp>

#include <atomic>
#include <string>
#include <utility>

namespace ferry::detail {

/// As in "relax (heat.cpp:12)".
std::string describe(const kernel_site& site);

error failure_error(const kernel_site& site, std::string_view text, std::size_t index);

/// The lowest index that a kernel has passed to `fail`. Thread-safe.
class kernel_failure {
 public:
  /// Has this thread's calls of `fail` recorded here while it lives.
  class scope {
   public:
    explicit scope(kernel_failure& failure) noexcept
        : outer_(std::exchange(this_thread_context().kernel_failure, &failure)) {}
    scope(const scope&) = delete;
    scope& operator=(const scope&) = delete;
    ~scope() { this_thread_context().kernel_failure = outer_; }

   private:
    void* outer_;
  };

  void record(const char* text, std::size_t index);

  /// Once the kernel has ended.
  void throw_if_any(const kernel_site& site) const {
    if (has_failed_) throw failure_error(site, text_, index_);
  }

 private:
  spin_lock lock_;
  bool has_failed_ = false;
  std::atomic<std::size_t> index_{~std::size_t{0}};
  std::string text_;
};

}  // namespace ferry::detail
