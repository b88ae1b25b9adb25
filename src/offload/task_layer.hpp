#pragma once

#include "base/time.hpp"
#include "offload/protocol.hpp"

#include <memory>

namespace ferry::detail {

class engine;

/// What the engine needs of the layer above it, whose messages it carries. Needs the runtime's lock.
class task_layer {
 public:
  task_layer() = default;
  task_layer(const task_layer&) = delete;
  task_layer& operator=(const task_layer&) = delete;
  virtual ~task_layer() = default;

  virtual void on_message(int source, const header& head, reader& in) = 0;
  virtual void on_loss(int rank) = 0;

  /// On the helper thread: does what is due, and returns how long that thread may sleep at most.
  virtual duration tend() = 0;

  /// Sends what it has kept back, to be packed with more.
  virtual void flush() = 0;

  [[nodiscard]] virtual bool idle() const noexcept = 0;

  /// One line for each thing that is pending, for a report of a long wait.
  [[nodiscard]] virtual std::vector<std::string> describe_pending() const = 0;

  /// Without the lock, once the job has ended.
  virtual void stop() = 0;
};

/// Defined by that layer.
std::unique_ptr<task_layer> start_task_layer(engine& runtime);

}  // namespace ferry::detail
