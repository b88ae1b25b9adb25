#pragma once

#include "call/deadlock_watch.hpp"
#include "call/inbox.hpp"
#include "call/object_table.hpp"
#include "call/outbox.hpp"
#include "runtime/context.hpp"

#include <ferry/detail/call/pending_writes.hpp>

#include <array>
#include <atomic>
#include <functional>
#include <map>

namespace ferry::detail {

/// A process's calls: an outbox for each unit that it calls on, and an inbox for each of its own targets.
/// Needs the runtime's lock, except where noted.
class call_service final : public service {
 public:
  explicit call_service(runtime_context& runtime);
  ~call_service() override;

  /// Needs no lock.
  outbox& calls_to(unit_number unit) { return unit == cpu_unit ? calls_out : calls_to_device(unit); }
  [[nodiscard]] std::vector<const outbox*> outboxes() const;
  /// `reply` must be that of a call.
  void cancel(completion& reply, cancel_scope scope) {
    calls_to(static_cast<request&>(reply).unit).cancel(reply, scope);
  }

  void supervise() override { deadlocks_.look(inboxes); }
  void describe_pending(std::vector<std::string>& lines) const override;
  [[nodiscard]] std::string explain_loss(int rank) const override;
  bool report_lost_work(int rank) override;
  void on_loss(int rank) override;
  [[nodiscard]] bool idle() const noexcept override { return calls_in.idle(); }
  void add_counts(work_counts& counts) const override;
  void release_objects(bool also_those_made_by_calls) override { objects.release_all(also_those_made_by_calls); }

  outbox calls_out;  ///< To CPUs.
  inbox calls_in;    ///< For the CPU.
  object_table objects;

  // The layers above set these.
  /// Starts it if it is new.
  std::function<device_target&(unit_number)> device_at;
  /// That of the CPU, and those of the devices that have been started.
  std::vector<inbox*> inboxes{&calls_in};
  /// Releases the lock while it waits. Returns the error to throw, if any.
  std::function<std::exception_ptr(on_failed_write)> await_writes;
  bool has_sent_tasks = false;

 private:
  void register_messages(service_table& table);
  outbox& calls_to_device(unit_number unit);
  inbox& inbox_of(unit_number unit) { return unit == cpu_unit ? calls_in : device_at(unit).calls(); }

  messenger& messages_;
  hazard_tracker& hazards_;
  std::array<std::atomic<outbox*>, last_unit> device_outboxes_{};  ///< Owned. Each is made on first use.
  deadlock_watch deadlocks_;
  std::map<int, std::string> missing_globals_;  ///< By rank.
};

}  // namespace ferry::detail
