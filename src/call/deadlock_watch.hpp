#pragma once

#include "base/system/blocked_thread.hpp"
#include "call/inbox.hpp"

#include <map>

namespace ferry::detail {

/// Reports a call that blocks on a lock which was held across a wait in ferry. The holder shares its thread, and so can
/// never go on. Only the progress thread uses it.
class deadlock_watch {
 public:
  explicit deadlock_watch(role part) : part_(part) {}

  /// Takes the runtime's lock itself, and reads the list only then.
  void look(const std::vector<inbox*>& inboxes);

 private:
  struct observation {
    thread_blockage blockage;
    time_point since;
    bool is_reported = false;
  };

  role part_;
  std::map<int, observation> blocked_threads_;
  time_point next_look_{};
};

}  // namespace ferry::detail
