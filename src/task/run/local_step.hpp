// What a process keeps of the steps that it has been sent.
#pragma once

#include "device/local_device.hpp"
#include "message/identity.hpp"
#include "runtime/trace/recorder.hpp"
#include "task/run/messages.hpp"
#include "task/run/out_check.hpp"

#include <unordered_map>

namespace ferry::detail {

struct owner_state;

struct local_step {
  enum class stage : std::uint8_t {
    blocked,
    ready,
    running,
    on_device,  ///< Its function has returned, and the device has yet to do its work.
    held,       ///< It has failed, or will not run here. Its followers wait on.
    unused,
  };

  /// Names a step, and knows when that has gone.
  struct ref {
    [[nodiscard]] local_step* get_if(stage wanted) const noexcept {
      return to->head.id == id && to->owner == owner && to->state == wanted ? to : nullptr;
    }

    local_step* to;
    owner_state* owner;
    std::uint64_t id;
  };

  [[nodiscard]] ref as_ref() noexcept { return {this, owner, head.id}; }

  owner_state* owner = nullptr;
  step_head head{};
  stage state = stage::unused;
  bool is_cancelled = false;  ///< Too late to hold it.
  std::size_t inputs_left = 0;
  std::vector<std::uint64_t> inputs;  ///< Ascending. Each is an ID, shifted, and 1 once it is done.
  std::vector<memory_view> views;
  std::vector<ref> followers;
  std::vector<subscription> subscriptions;
  byte_buffer arguments;
  std::uint32_t trace_name = 0;
  out_check_order check;  ///< Valid if its head says that it is checked.
  byte_buffer result;
  std::exception_ptr input_error;  ///< Of a task whose kernels have failed after this was released to follow them.
};

/// An array's memory on this node, or a block on one of this process's devices.
struct local_memory {
  pinned_region region{};
  int target_id = 0;
  std::exception_ptr error{};  ///< Why it is missing.
  block_id on_node{};
};

struct local_function {
  callable_identity identity;
  callable_ref resolved{};
};

/// A process whose graphs send steps here.
struct owner_state {
  explicit owner_state(int process) : rank(process) {}

  /// Throws if the memory is missing.
  [[nodiscard]] const local_memory& memory(std::uint64_t id) const {
    const auto found = memories.find(id);
    if (found == memories.end()) throw_corrupt("a step uses memory that it was not given");
    if (found->second.error) std::rethrow_exception(found->second.error);
    return found->second;
  }

  int rank;
  bool is_lost = false;
  std::size_t loop_members = 0;  ///< They use its memories too.
  std::unordered_map<std::uint64_t, local_step*> steps;
  std::uint64_t newest_step = 0;
  std::unordered_multimap<std::uint64_t, std::uint64_t> early_signals;  ///< From a step that is yet to come.
  std::unordered_map<std::uint64_t, bool> arriving;        ///< By arrival: whether that has been cancelled meanwhile.
  std::unordered_map<std::uint64_t, trace_event> arrived;  ///< While tracing. Their arrivals know their names.
  std::unordered_map<std::uint64_t, local_memory> memories;
  std::unordered_map<std::uint32_t, local_function> functions;
  record_batch reports;
  time_point oldest_report{};
};

/// For what does a step. All need the runtime's lock.
class step_observer {
 public:
  /// With a result in the step, unless there is an error.
  virtual void on_end(local_step& over, const std::exception_ptr& error, time_point start, time_point end) = 0;

  /// A task has queued its work on a device, which does what is queued next after it.
  virtual void on_queued(local_step& task) = 0;

  /// Before a task that may take long.
  virtual void send_kept_reports() = 0;

  /// Returns whether the bytes of a send are still wanted. Their arrival is then not cancelled before `on_arrived`.
  virtual bool on_arriving(int owner, const edge& sent) = 0;
  virtual void on_arrived(int owner, const edge& sent, bool succeeded, const trace_event& transfer) = 0;

 protected:
  ~step_observer() = default;
};

}  // namespace ferry::detail
