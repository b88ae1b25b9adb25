#include "device/cpu/record_pool.hpp"

#include "device/cpu/block_record.hpp"

#include <utility>

namespace ferry::detail {

std::uint64_t record_pool::take() {
  std::unique_lock lock(mutex_);
  if (free_.empty()) {
    lock.unlock();
    const std::uint64_t table = budget_.extend_file(shared_file::granule);
    lock.lock();
    for (std::size_t end = shared_file::granule; end != 0; end -= sizeof(block_record)) {
      free_.push_back(table + end - sizeof(block_record));
    }
  }
  const std::uint64_t offset = free_.back();
  free_.pop_back();
  ++taken_by_table_[offset - offset % shared_file::granule];
  return offset;
}

void record_pool::give_back(std::uint64_t offset) {
  const std::uint64_t table = offset - offset % shared_file::granule;
  const std::lock_guard lock(mutex_);
  free_.push_back(offset);
  if (--taken_by_table_[table] != 0 || table == last_emptied_) return;
  const std::uint64_t earlier = std::exchange(last_emptied_, table);
  if (earlier != 0 && taken_by_table_[earlier] == 0) file_.discard(earlier, shared_file::granule);
}

}  // namespace ferry::detail
