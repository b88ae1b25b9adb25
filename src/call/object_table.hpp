#pragma once

#include "runtime/sync/scheduler.hpp"

#include <ferry/detail/memory/resource.hpp>

#include <map>
#include <typeinfo>

namespace ferry::detail {

/// The objects that live in this process for a `remote<T>`. Needs the runtime's lock.
class object_table {
 public:
  struct entry {
    void* object;
    void (*destroy)(void*);
    const std::type_info* type;
    scheduler* jobs;          ///< Those of its target.
    bool was_made_by_a_call;  ///< Rather than by a thread, so its handle may be a member of another object.
  };

  /// Returns its slot. None is used twice.
  std::uint64_t add(const entry& added);

  /// Null if there is none.
  [[nodiscard]] const entry* find(std::uint64_t slot) const noexcept;

  /// Queues its destructor, which is user code.
  void release(std::uint64_t slot);

  /// The newest first, as for locals.
  void release_all(bool also_those_made_by_calls);

  [[nodiscard]] std::size_t size() const noexcept { return entries_.size(); }

 private:
  std::map<std::uint64_t, entry> entries_;
  std::uint64_t last_slot_ = 0;
};

}  // namespace ferry::detail
