#pragma once

#include "transport/shared_file.hpp"

#include <atomic>

namespace ferry::detail {

/// Shared memory is not refused when it runs out: the kernel kills some process instead. So ask first. What any process
/// of the job has reserved on this machine counts as taken, even before it is touched. Thread-safe.
///
/// Blocks are freed a moment after they are dropped, and by their owners. So a request that is not met waits for as
/// long as memory comes free, and only then throws `ferry::error`.
class memory_budget {
 public:
  explicit memory_budget(shared_file& file) : file_(file) {}

  /// `purpose` is as in "a buffer".
  void reserve(std::size_t size, const char* purpose);
  void give_back(std::size_t size) noexcept;

  /// `shared_file::extend`, which may have to wait in the same way under `ulimit -f`.
  std::uint64_t extend_file(std::size_t size);

 private:
  /// Asking the system takes as long as a hundred small allocations, so this much is granted between two questions.
  static constexpr std::size_t most_credit = std::size_t{4} << 20U;

  /// Negative if more is reserved than is free.
  [[nodiscard]] std::ptrdiff_t room() const;

  template <class Attempt>
  bool retry_while_freeing(Attempt attempt) const;

  shared_file& file_;
  std::atomic<std::size_t> credit_{0};
};

}  // namespace ferry::detail
