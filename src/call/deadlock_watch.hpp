#pragma once

#include "base/system/blocked_thread.hpp"
#include "base/time.hpp"

#include <map>

namespace ferry::detail {

class engine;

/// Reports a call that blocks on a lock which was held across a wait in ferry. The holder shares its thread, and so can
/// never go on. Only the progress thread uses it.
class deadlock_watch {
 public:
  /// Takes the runtime's lock itself.
  void look(engine& runtime);

 private:
  struct sighting {
    thread_blockage blockage;
    time_point since;
    bool is_reported = false;
  };

  std::map<int, sighting> blocked_threads_;
  time_point next_look_{};
};

}  // namespace ferry::detail
