#pragma once

#include "runtime/context.hpp"
#include "task/loop_run/member_table.hpp"
#include "task/owner/graph_owner.hpp"
#include "task/owner/profile.hpp"
#include "task/run/executor.hpp"

namespace ferry::detail {

/// A process's part in graphs: it owns some (`owner/`), whose planners (`plan/`) send steps to any process, and it runs
/// the steps that it is sent (`run/`). Loops have the same three folders.
class task_service final : public service {
 public:
  explicit task_service(runtime_context& runtime);

  duration progress() override { return std::min(owner.progress(), steps_.progress()); }
  void flush() override { owner.flush(); }
  void run_deferred() override { owner.run_deferred(); }
  void describe_pending(std::vector<std::string>& lines) const override { owner.describe_pending(lines); }
  void on_loss(int rank) override;
  [[nodiscard]] bool idle() const noexcept override { return owner.idle() && steps_.idle() && members_.idle(); }
  [[nodiscard]] bool waits_in_step() const noexcept override { return members_.waits_for_another_node(); }
  void stop() override;

  graph_owner owner;
  std::shared_ptr<const machine_profile> profile;  ///< Null until the first graph has read it.

 private:
  executor steps_;
  member_table members_{steps_};
};

}  // namespace ferry::detail
