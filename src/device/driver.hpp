// What each back end provides. All that can be built on it is in `accelerator`, once for all of them.
#pragma once

#include "base/strided_bytes.hpp"
#include "base/time.hpp"

#include <ferry/detail/base/box.hpp>
#include <ferry/device.hpp>
#include <ferry/error.hpp>
#include <ferry/options.hpp>

#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace ferry::detail {

struct device_description {
  std::string identity;  ///< The same in all processes of a node, however each numbers its devices.
  std::string name;
  std::string isa;
  std::int32_t cores = 0;
  std::uint64_t memory = 0;
};

/// The devices that a process sees. Their places in the list are their ordinals.
struct device_survey {
  std::vector<device_description> devices;
  std::string obstacle;  ///< Why there are none, or why some are left out.
};

/// How a driver speaks of its device.
struct device_label {
  std::string name;  ///< As in "target 3".
  std::function<std::exception_ptr(const std::string& fate)> make_loss;
};

/// Work that a device does in order. One thread at a time may use it, except for `reached`.
/// Failures throw `ferry::error`.
class device_queue {
 public:
  /// Names a point in the queue. Later points have higher numbers, and 0 is the start.
  using mark_number = std::uint64_t;

  device_queue() = default;
  device_queue(const device_queue&) = delete;
  device_queue& operator=(const device_queue&) = delete;
  virtual ~device_queue() = default;

  /// Between any two of host and device memory, which must not overlap.
  virtual void copy(std::byte* to, const std::byte* from, std::size_t size) = 0;

  /// The same for one plane of rows. Both sides have the same shape.
  virtual void copy_rows(const strided_bytes& to, const strided_bytes& from) {
    for (std::size_t row = 0; row < from.rows; ++row) {
      copy(to.data + row * to.row_pitch, from.data + row * from.row_pitch, from.width);
    }
  }

  virtual void zero(std::span<std::byte> memory) = 0;

  /// Says that nothing in it may be read before it has been written.
  virtual void mark_uninitialised(std::span<std::byte> /*memory*/) {}

  /// The point after all the work so far.
  virtual mark_number mark() = 0;

  /// The last point that the device has passed. Any thread may ask, and it never waits.
  /// Once it throws, no earlier work is running, and the device is lost.
  virtual mark_number reached() = 0;
};

/// What goes wrong in the kernels of one call, and leaves the device usable.
class kernel_errors {
 public:
  kernel_errors() = default;
  kernel_errors(const kernel_errors&) = delete;
  kernel_errors& operator=(const kernel_errors&) = delete;
  virtual ~kernel_errors() = default;

  /// The first, or null, once those kernels have run. It is then forgotten.
  virtual std::exception_ptr take() = 0;
};

/// Kernels with their arguments, which a device runs in order for the cost of one launch.
class kernel_recording {
 public:
  kernel_recording() = default;
  kernel_recording(const kernel_recording&) = delete;
  kernel_recording& operator=(const kernel_recording&) = delete;
  /// On any thread. Kernels that are queued still run.
  virtual ~kernel_recording() = default;

  /// Puts them on the kernel queue, or throws. Each reports to the `kernel_errors` that it was recorded with.
  virtual void replay() = 0;
};

enum class memory_kind : std::uint8_t { pageable, page_locked, on_device };

/// A range of addresses of which only some pages have memory. All numbers are bytes, and multiples of the page size.
struct sparse_layout {
  std::size_t size = 0;
  std::vector<index_interval> backed{};  ///< In order. None is empty, and no two touch.

  [[nodiscard]] std::size_t backed_size() const noexcept {
    std::size_t total = 0;
    for (const index_interval& range : backed) total += range.size();
    return total;
  }
};

/// One open device. Thread-safe. Failures throw `ferry::error`.
class device_driver {
 public:
  device_driver() = default;
  device_driver(const device_driver&) = delete;
  device_driver& operator=(const device_driver&) = delete;
  virtual ~device_driver() = default;

  /// Every allocation is aligned to at least this.
  static constexpr std::size_t alignment = 128;

  /// Null if the device is full.
  virtual std::byte* allocate(std::size_t size) = 0;
  virtual void free(std::byte* memory, std::size_t size) noexcept = 0;
  /// Whether the next two work.
  [[nodiscard]] virtual bool has_sparse_memory() const noexcept { return false; }

  /// Null if the device is full, or has too few addresses left.
  virtual std::byte* allocate_sparse(const sparse_layout& /*layout*/) { return nullptr; }
  virtual void free_sparse(std::byte* /*memory*/, const sparse_layout& /*layout*/) noexcept {}

  [[nodiscard]] virtual std::size_t total_memory() const noexcept = 0;

  /// As in "has 2 GiB free of 80 GiB".
  virtual std::string describe_room() = 0;

  /// Host memory that the device copies at full speed. It lasts as long as the driver.
  virtual std::byte* allocate_page_locked(std::size_t size) = 0;

  /// As far as the driver can tell.
  virtual memory_kind classify(const std::byte* address) = 0;

  /// For copies, which overlap kernels.
  virtual std::unique_ptr<device_queue> make_queue() = 0;

  /// The one that calls use.
  virtual device_queue& kernel_queue() noexcept = 0;

  /// Only a back end that asks `accelerator::errors_of_call` needs it.
  virtual std::shared_ptr<kernel_errors> make_kernel_errors() { return nullptr; }

  /// Records the kernels that `launch_all` starts, and runs none. It may start only loops with no result, and must not
  /// wait. For the thread of the kernel queue. Only a back end that runs loops needs it.
  virtual std::unique_ptr<kernel_recording> record(const std::function<void()>& /*launch_all*/) {
    throw error("a device of this kind cannot record kernels");
  }

  /// Makes it the calling thread's device, for user code.
  virtual void make_current() {}

  /// The same for a while, for a library that is handed its memory.
  virtual void push_current() noexcept {}
  virtual void pop_current() noexcept {}

  /// Puts a copy of one plane on one of its own queues, from another device of its kind, where the back end can.
  virtual void copy_from(device_driver& /*peer*/, device_queue& queue, const strided_bytes& to,
                         const strided_bytes& from) {
    queue.copy_rows(to, from);
  }

  /// How long a thread that waits for it should keep its core.
  [[nodiscard]] virtual duration eager_time() const noexcept = 0;
};

/// Starts the kind's driver. It never throws: a driver that is missing or fails has no devices.
device_survey survey_devices(device kind, const options& of_host);

}  // namespace ferry::detail
