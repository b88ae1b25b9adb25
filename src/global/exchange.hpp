// Members send each other fixed sets of elements, again and again: halos and ghosts.
#pragma once

#include "global/array_state.hpp"
#include "global/pattern.hpp"

#include <ferry/detail/global/collective.hpp>

#include <map>

namespace ferry::detail {

/// The elements of one message.
class parcel_layout {
 public:
  void add(pattern elements);

  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  void pack(const std::byte* memory, std::byte* parcel) const noexcept;
  void unpack(const std::byte* parcel, std::byte* memory) const noexcept;

 private:
  struct content {
    pattern in_memory;
    pattern in_parcel;
    std::size_t offset;
  };

  std::vector<content> contents_;
  std::size_t size_ = 0;
};

/// What one process sends and receives. It never changes once it is made.
struct exchange_plan : shared_state {
  std::map<int, parcel_layout> sent;  ///< By process.
  std::map<int, parcel_layout> received;
  std::vector<std::pair<pattern, pattern>> own_copies;
};

/// Sends from `source` at once, and fills `destination` as messages arrive. `keeper` keeps that memory until then.
/// The members must agree on the `fingerprint`.
completion* start_exchange(const shared_handle& team, collective_kind kind, std::size_t fingerprint,
                           const shared_handle& plan, const std::byte* source, std::byte* destination,
                           shared_handle keeper);

/// Throws `ferry::error` unless every target of the array is a member.
void check_owners_are_members(const shared_handle& team, const global_state& array, const char* operation);

/// Mostly differs between two arrays, and is the same in every process.
std::size_t fingerprint_of(const global_state& array) noexcept;

}  // namespace ferry::detail
