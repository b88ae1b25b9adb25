// Members send each other fixed sets of elements, again and again: halos and ghosts.
#pragma once

#include "global/array/array_state.hpp"
#include "memory/strided_layout.hpp"

#include <ferry/detail/global/collective.hpp>

#include <map>

namespace ferry::detail {

/// Copies from one block of memory to another.
struct copy_list {
  void add(strided_layout from, strided_layout to);
  void run(const std::byte* from, std::byte* to) const noexcept;

  std::vector<std::pair<strided_layout, strided_layout>> copies;
  std::size_t size = 0;  ///< The bytes of them all.
};

/// What one process sends and receives. It never changes once it is made.
struct exchange_plan : shared_state {
  // These append to the message for or from a process.
  void send(int to, const strided_layout& elements) { sent[to].add(elements, elements.packed(sent[to].size)); }
  void receive(int from, const strided_layout& places) {
    received[from].add(places.packed(received[from].size), places);
  }

  std::map<int, copy_list> sent;
  std::map<int, copy_list> received;
  copy_list own_copies;
};

/// Sends from `source` at once, and fills `destination` as messages arrive. That memory is the plan's or the
/// `keeper`'s. The members must agree on the `fingerprint`.
completion* start_exchange(const shared_handle& team, collective_kind kind, std::size_t fingerprint,
                           const shared_handle& plan, const std::byte* source, std::byte* destination,
                           shared_handle keeper = {});

/// Throws `ferry::error` unless every target of the array is a member.
void check_owners_are_members(const shared_handle& team, const global_state& array, const char* operation);

/// Mostly differs between two arrays, and is the same in every process.
std::size_t fingerprint_of(const global_state& array) noexcept;

}  // namespace ferry::detail
