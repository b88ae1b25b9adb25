#pragma once

#include "device/cpu/memory_budget.hpp"

#include <mutex>
#include <unordered_map>
#include <vector>

namespace ferry::detail {

/// The places of this process's `block_record`s, in tables of one granule. Thread-safe.
///
/// Stale names point into a table for ever, so it is never put to another use. One that is empty gives up its memory.
class record_pool {
 public:
  record_pool(shared_file& file, memory_budget& budget) : file_(file), budget_(budget) {}

  /// An offset in the shared file.
  std::uint64_t take();
  void give_back(std::uint64_t offset);

 private:
  shared_file& file_;
  memory_budget& budget_;
  std::mutex mutex_;
  std::vector<std::uint64_t> free_;
  std::unordered_map<std::uint64_t, std::size_t> taken_by_table_;
  std::uint64_t last_emptied_ = 0;  ///< It keeps its memory, in case it is needed again at once.
};

}  // namespace ferry::detail
