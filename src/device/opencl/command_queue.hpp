#pragma once

#include "base/text.hpp"
#include "device/driver.hpp"
#include "device/opencl/library.hpp"

#include <algorithm>
#include <deque>
#include <mutex>
#include <utility>

namespace ferry::detail {

/// An in-order OpenCL queue. It keeps each command's event, since only that is sure to tell of its failure.
///
/// OpenCL leaves the state of a context open once a command has failed, so that loses the device.
class command_queue final : public device_queue {
 public:
  command_queue(cl_context context, cl_device_id device, const device_label& label) : label_(label) {
    cl_int code = CL_SUCCESS;
    queue_.reset(api_.clCreateCommandQueueWithProperties(context, device, nullptr, &code));
    check_opencl(code, label_.name, "create a queue");
  }

  ~command_queue() override { api_.clFinish(handle()); }

  void copy(std::byte* to, const std::byte* from, std::size_t size) override {
    enqueue("copy", [&](cl_event* event) {
      return api_.clEnqueueSVMMemcpy(handle(), CL_FALSE, to, from, size, 0, nullptr, event);
    });
  }

  /// Some drivers fill a pattern at a time, so most of it gets the widest. The memory is aligned for that.
  void zero(std::span<std::byte> memory) override {
    static constexpr cl_ulong16 zeros{};
    const std::size_t bulk = memory.size() / sizeof zeros * sizeof zeros;
    const auto fill = [this](std::span<std::byte> part, std::size_t pattern_size) {
      if (part.empty()) return;
      enqueue("zero a buffer", [&](cl_event* event) {
        return api_.clEnqueueSVMMemFill(handle(), part.data(), &zeros, pattern_size, part.size(), 0, nullptr, event);
      });
    };
    fill(memory.first(bulk), sizeof zeros);
    fill(memory.subspan(bulk), 1);
  }

  mark_number mark() override {
    if (is_exposed_) {
      enqueue("queue a marker",
              [this](cl_event* event) { return api_.clEnqueueMarkerWithWaitList(handle(), 0, nullptr, event); });
    }
    if (std::exchange(last_flushed_, last_command_) != last_command_) {
      check_opencl(api_.clFlush(handle()), label_.name, "start its work");
    }
    return last_command_;
  }

  mark_number reached() override {
    const std::lock_guard lock(mutex_);
    while (!pending_.empty() && !failure_) {
      cl_int status = CL_COMPLETE;
      const cl_int code = api_.clGetEventInfo(pending_.front().get(), CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status,
                                              &status, nullptr);
      if (code != CL_SUCCESS || status < CL_COMPLETE) {
        failure_ = label_.make_loss(concat("had a fault: ", describe_opencl_error(code != CL_SUCCESS ? code : status),
                                           ". It cannot be used again in this run. Look for an index out of range"));
      } else if (status == CL_COMPLETE) {
        pending_.pop_front();
        ++reached_;
      } else {
        break;
      }
    }
    if (!failure_) return reached_;
    api_.clFinish(handle());
    pending_.clear();
    std::rethrow_exception(failure_);
  }

  void launch(cl_kernel kernel, std::span<const std::size_t> offsets, std::span<const std::size_t> extents) {
    if (std::find(extents.begin(), extents.end(), 0) != extents.end()) return;
    enqueue("launch a kernel", [&](cl_event* event) {
      return api_.clEnqueueNDRangeKernel(handle(), kernel, static_cast<cl_uint>(extents.size()), offsets.data(),
                                         extents.data(), nullptr, 0, nullptr, event);
    });
  }

  [[nodiscard]] cl_command_queue handle() const noexcept { return queue_.get(); }

  /// From now on the user may queue work on it at any time.
  cl_command_queue expose() noexcept {
    is_exposed_ = true;
    return handle();
  }

 private:
  /// `command(event)` queues one, and returns OpenCL's code.
  template <class Command>
  void enqueue(const char* doing, Command command) {
    constexpr mark_number commands_between_looks = 1024;  // A long call must not hoard events.
    if (last_command_ % commands_between_looks == commands_between_looks - 1) reached();
    cl_event event = nullptr;
    check_opencl(command(&event), label_.name, doing);
    ++last_command_;
    const std::lock_guard lock(mutex_);
    pending_.emplace_back(event, api_.clReleaseEvent);
  }

  const opencl_library& api_ = load_opencl();
  const device_label& label_;
  opencl_owner<cl_command_queue> queue_{nullptr, api_.clReleaseCommandQueue};
  mark_number last_command_ = 0;
  mark_number last_flushed_ = 0;
  bool is_exposed_ = false;

  std::mutex mutex_;  ///< For the rest.
  std::deque<opencl_owner<cl_event>> pending_;
  mark_number reached_ = 0;
  std::exception_ptr failure_;
};

}  // namespace ferry::detail
