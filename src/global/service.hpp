#pragma once

#include "call/service.hpp"
#include "global/errands.hpp"
#include "global/team_table.hpp"
#include "global/write_batches.hpp"
#include "memory/service.hpp"

namespace ferry::detail {

/// A process's part in global arrays and teams. Needs the runtime's lock.
class global_service final : public service {
 public:
  explicit global_service(runtime_context& runtime);

  void on_loss(int rank) override;
  duration progress() override;
  void flush() override { writes.send_all(); }
  [[nodiscard]] bool idle() const noexcept override { return writes.idle() && behind.idle(); }
  void describe_pending(std::vector<std::string>& lines) const override;
  void stop() override { behind.stop(); }
  [[nodiscard]] bool waits_in_step() const noexcept override { return teams.awaits_a_member(); }
  void on_runtime_end() override;

  write_batches writes;
  background behind;
  team_table teams;
};

inline global_service& service_of(runtime_context& runtime) { return runtime.get<global_service>(); }

}  // namespace ferry::detail
