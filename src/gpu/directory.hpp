#pragma once

#include "base/work_queue.hpp"
#include "gpu/assignment.hpp"
#include "gpu/messages.hpp"
#include "runtime/messenger.hpp"

#include <array>
#include <functional>
#include <optional>

namespace ferry::detail {

/// The job's devices of one kind.
struct device_listing {
  std::vector<assigned_device> devices;
  std::vector<std::int32_t> local_devices;  ///< By rank, as `choose_local_devices` gives them.
  std::vector<std::string> obstacles;       ///< Each starts with its node's name and a colon.
};

/// Finds the job's devices when a process first asks, and so starts no driver before. The host surveys the processes
/// once, and the others ask the host. None of it waits for a call. Needs the runtime's lock, except where noted.
class device_directory {
 public:
  /// With no launcher, all processes see what the host sees.
  device_directory(messenger& messages, const options& settings, bool spreads_devices, bool has_launcher);

  /// Takes the lock itself, and may wait. The result lasts as long as the runtime.
  const device_listing& list(device kind);

  void on_survey(int source, const survey_process& asked);
  void on_list(int source, const list_devices& asked);

  /// Without the lock.
  void stop() { discovery_.stop(); }

 private:
  using follower = std::function<void(const std::exception_ptr& error)>;

  struct search {
    std::optional<device_listing> result;
    std::vector<follower> followers;
    std::vector<device_survey> surveys;  ///< By rank.
    std::size_t surveys_left = 0;
  };

  search& search_for(device kind);
  void when_listed(device kind, follower then);
  void ask_host(device kind);
  void survey_processes(device kind);
  void note_survey(device kind, int rank, const request& reply);
  [[nodiscard]] device_listing make_listing(const std::vector<device_survey>& surveys) const;
  static void conclude(search& done, const std::exception_ptr& error);

  messenger& messages_;
  const options& settings_;
  device_mapping_mode mode_;
  bool has_launcher_;
  std::array<search, device_kinds - 1> searches_;
  work_queue discovery_{"ferry-discovery"};
};

}  // namespace ferry::detail
