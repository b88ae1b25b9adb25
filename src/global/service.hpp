#pragma once

#include "global/errands.hpp"
#include "global/team_table.hpp"
#include "global/write_batches.hpp"
#include "runtime/progress_engine.hpp"

namespace ferry::detail {

/// A process's part in global arrays and teams. Needs the runtime's lock.
class global_service final : public global_layer {
 public:
  explicit global_service(engine& runtime) : writes(runtime), behind(runtime), teams(runtime), engine_(runtime) {}
  ~global_service() override { ++access_epoch; }

  void on_message(int source, const header& head, reader& in) override;
  void on_loss(int rank) override;
  duration progress() override;
  void flush() override { writes.send_all(); }
  [[nodiscard]] bool idle() const noexcept override { return writes.idle() && behind.idle(); }
  [[nodiscard]] std::vector<std::string> describe_pending() const override;
  void stop() override { behind.stop(); }
  [[nodiscard]] bool awaits_a_member() const noexcept override { return teams.awaits_a_member(); }
  std::exception_ptr await_writes(on_failed_write then) override { return writes.await_all(then); }

  write_batches writes;
  background behind;
  team_table teams;

 private:
  engine& engine_;
};

inline global_service& service_of(engine& runtime) { return static_cast<global_service&>(runtime.globals()); }

}  // namespace ferry::detail
