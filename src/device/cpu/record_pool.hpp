#pragma once

#include "base/bits.hpp"
#include "device/cpu/block_record.hpp"
#include "device/cpu/memory_budget.hpp"

#include <mutex>
#include <unordered_map>
#include <utility>
#include <vector>

namespace ferry::detail {

/// The places of this process's `block_record`s, in tables of one granule. Thread-safe.
///
/// Stale names point into a table for ever, so it is never put to another use. One that is empty gives up its memory.
class record_pool {
 public:
  record_pool(shared_file& file, memory_budget& budget) : file_(file), budget_(budget) {}

  /// An offset in the shared file.
  std::uint64_t take() {
    std::unique_lock lock(mutex_);
    if (free_.empty()) {
      lock.unlock();
      const std::uint64_t table = budget_.extend_file(shared_file::granule);
      lock.lock();
      for (std::size_t end = shared_file::granule; end != 0; end -= sizeof(block_record)) {
        free_.push_back(table + end - sizeof(block_record));
      }
    }
    const std::uint64_t offset = take_last(free_);
    ++taken_by_table_[offset - offset % shared_file::granule];
    return offset;
  }

  void give_back(std::uint64_t offset) {
    const std::uint64_t table = offset - offset % shared_file::granule;
    const std::lock_guard lock(mutex_);
    free_.push_back(offset);
    if (--taken_by_table_[table] != 0 || table == last_emptied_) return;
    const std::uint64_t earlier = std::exchange(last_emptied_, table);
    if (earlier != 0 && taken_by_table_[earlier] == 0) file_.discard(earlier, shared_file::granule);
  }

 private:
  shared_file& file_;
  memory_budget& budget_;
  std::mutex mutex_;
  std::vector<std::uint64_t> free_;
  std::unordered_map<std::uint64_t, std::size_t> taken_by_table_;
  std::uint64_t last_emptied_ = 0;  ///< It keeps its memory, in case it is needed again at once.
};

}  // namespace ferry::detail
