#pragma once

#include "base/work_queue.hpp"
#include "task/run/local_step.hpp"

#include <deque>
#include <map>
#include <memory>

namespace ferry::detail {

class runtime_context;

/// Does the steps that are not tasks: it moves bytes, and allocates on devices. None of it needs the thread that runs
/// tasks. Needs the runtime's lock, except where noted.
class courier {
 public:
  courier(runtime_context& runtime, step_observer& observer) : runtime_(runtime), observer_(observer) {}

  void start(local_step& ready);

  /// Lands the bytes whether or not their arrival has been announced: the plan leaves their place free.
  void on_parcel(int source, int owner, reader& in);

  [[nodiscard]] bool idle() const noexcept { return landings_ == 0; }

  /// Without the lock.
  void stop() { packer_.stop(); }

 private:
  struct landing;

  /// The parcels from one process, whose parts must be received in order.
  struct inflow {
    std::deque<std::shared_ptr<landing>> waiting;
    std::size_t parts_pending = 0;
    std::size_t window = 1;
  };

  void copy(local_step& order);
  void allocate(local_step& order);
  void send(local_step& order);
  void post(local_step& order, const parcel_label& label, bytes_view bytes, const std::shared_ptr<byte_buffer>& packed);
  void receive_parts(int source);
  void put_in_place(const std::shared_ptr<landing>& parcel);
  void finish_landing(const landing& parcel);
  void record(const local_step& order, trace_event transfer);

  runtime_context& runtime_;
  step_observer& observer_;
  work_queue packer_{"ferry-pack"};
  std::map<int, inflow> inflows_;
  std::size_t landings_ = 0;
};

}  // namespace ferry::detail
