#pragma once

#include "record_file.hpp"

#include <utility>
#include <vector>

namespace advisor {

/// One key for several numbers. It has 64 bits, so two never collide in practice.
template <class... Numbers>
std::uint64_t key_of(Numbers... numbers) {
  std::uint64_t key = 1;
  const auto mix = [&key](std::uint64_t number) {
    key = (key ^ number) * 0x9e3779b97f4a7c15U;
    key ^= key >> 29U;
  };
  (mix(static_cast<std::uint64_t>(numbers)), ...);
  return key;
}

/// Finds the file's records of one kind by a key. Open addressing, since most traced accesses come here.
template <class Record, record_kind Kind>
class record_index {
 public:
  explicit record_index(record_file& file) : file_(file) {}

  [[nodiscard]] Record* find(std::uint64_t key) { return slot_for(key).record; }

  /// The key must be new.
  Record& add(std::uint64_t key, const Record& initial) {
    if (2 * ++count_ > slots_.size()) grow();
    Record* const record = file_.append<Record>(Kind);
    slot_for(key) = {key, record};
    return *record = initial;
  }

 private:
  struct slot {
    std::uint64_t key = 0;
    Record* record = nullptr;
  };

  slot& slot_for(std::uint64_t key) {
    const std::size_t mask = slots_.size() - 1;
    std::size_t index = key & mask;
    while (slots_[index].record != nullptr && slots_[index].key != key) index = (index + 1) & mask;
    return slots_[index];
  }

  void grow() {
    for (const slot& each : std::exchange(slots_, std::vector<slot>(2 * slots_.size()))) {
      if (each.record != nullptr) slot_for(each.key) = each;
    }
  }

  record_file& file_;
  std::vector<slot> slots_ = std::vector<slot>(1024);
  std::size_t count_ = 0;
};

}  // namespace advisor
