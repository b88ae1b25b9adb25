#pragma once

#include "runtime/messenger.hpp"

namespace ferry::detail {

/// Acts on the death of another process: fails what waited for it, and tells the services and the other processes.
/// Needs the runtime's lock.
class loss_handler {
 public:
  loss_handler(process_table& peers, membership& job, messenger& messages, const service_table& services)
      : peers_(peers), job_(job), messages_(messages), services_(services) {}

  /// Of those that the messenger has heard of. Not from within a poll.
  void settle_new_losses();

 private:
  void settle(loss lost);

  process_table& peers_;
  membership& job_;
  messenger& messages_;
  const service_table& services_;
};

}  // namespace ferry::detail
