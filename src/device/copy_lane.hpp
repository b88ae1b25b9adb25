#pragma once

#include "base/doorbell.hpp"
#include "device/cpu/thread_team.hpp"
#include "device/driver.hpp"

#include <atomic>
#include <deque>
#include <mutex>
#include <thread>
#include <vector>

namespace ferry::detail {

/// Called once, on another thread, when the memory is no longer in use.
using copy_callback = std::function<void(const std::exception_ptr& error)>;

/// A device's copies in one direction, in order, on a queue and a thread of their own. Thread-safe.
///
/// Pageable or strided host memory passes through page-locked chunks: the device moves one while a team of threads
/// fills or empties the next. Any other memory goes in one step, and the next copy is queued behind it at once.
class copy_lane {
 public:
  enum class direction : std::uint8_t { to_device, from_device, between_devices };

  struct order {
    [[nodiscard]] std::size_t size() const noexcept { return from.size(); }

    strided_bytes to;
    strided_bytes from;  ///< Of the same shape, and not empty.
    copy_callback done;
    device_driver* peer = nullptr;               ///< The source's device, if that is another.
    std::function<void(order&)> prepare{};       ///< If set, it runs first, on the lane's thread.
    std::shared_ptr<std::byte> bounce_buffer{};  ///< Device memory to pass through, for sides that overlap.
  };

  copy_lane(device_driver& driver, direction way) : driver_(driver), way_(way) {}
  ~copy_lane() { stop(); }

  void submit(order next);

  /// Finishes the copies.
  void stop();

 private:
  struct progress {
    order what;
    std::size_t issued = 0;
    std::size_t steps_in_flight = 0;
    bool is_staged = false;
    std::exception_ptr error{};
  };

  struct step {
    progress* of;
    device_queue::mark_number mark;
    std::size_t offset;
    std::size_t size;
    std::byte* chunk;  ///< Null unless it is staged.
  };

  void run();
  bool issue_step();
  bool begin_next_order();
  void prepare(progress& copy);
  void issue(progress& copy);
  bool retire_steps();
  bool report_finished();
  std::byte* take_chunk();
  void move_on_host(const step& part);
  void move_on_device(const step& part);

  device_driver& driver_;
  direction way_;

  std::mutex mutex_;
  std::deque<order> waiting_;
  std::atomic<bool> has_waiting_{false};
  std::atomic<bool> stopping_{false};
  doorbell bell_;
  std::thread thread_;

  // Only the lane's thread uses the rest.
  std::unique_ptr<device_queue> queue_;
  std::unique_ptr<thread_team> packers_;
  std::deque<progress> begun_;
  std::deque<step> in_flight_;
  std::vector<std::byte*> free_chunks_;
  std::size_t chunks_made_ = 0;
};

}  // namespace ferry::detail
