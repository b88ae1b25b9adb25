#pragma once

#include "base/time.hpp"
#include "runtime/messages.hpp"

#include <ferry/detail/call/pending_writes.hpp>

#include <memory>

namespace ferry::detail {

class engine;

/// What the engine needs of a layer above it, whose messages it carries. Needs the runtime's lock.
class upper_layer {
 public:
  upper_layer() = default;
  upper_layer(const upper_layer&) = delete;
  upper_layer& operator=(const upper_layer&) = delete;
  virtual ~upper_layer() = default;

  virtual void on_message(int source, const header& head, reader& in) = 0;
  virtual void on_loss(int rank) = 0;

  /// On the progress thread: does what is due, and returns how long that thread may sleep at most.
  virtual duration progress() = 0;

  /// Sends what it has kept back, to be packed with more.
  virtual void flush() = 0;

  [[nodiscard]] virtual bool idle() const noexcept = 0;

  /// One line for each thing that is pending, for a report of a long wait.
  [[nodiscard]] virtual std::vector<std::string> describe_pending() const = 0;

  /// Without the lock, once the job has ended.
  virtual void stop() = 0;
};

class global_layer : public upper_layer {
 public:
  /// Whether a member here waits for another, which works in step with it.
  [[nodiscard]] virtual bool awaits_a_member() const noexcept = 0;

  /// Releases the lock while it waits. Returns the error to throw, if any.
  virtual std::exception_ptr await_writes(on_failed_write then) = 0;
};

// Defined by those layers.
std::unique_ptr<upper_layer> start_task_layer(engine& runtime);
std::unique_ptr<global_layer> start_global_layer(engine& runtime);

}  // namespace ferry::detail
