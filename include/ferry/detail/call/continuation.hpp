// The work that can follow a future.
#pragma once

#include <ferry/detail/runtime/completion.hpp>

#include <span>

namespace ferry::detail {

/// Asks the calls that `last` waits for to stop.
void cancel_work_behind(completion& last);

/// A job that is queued when a completion is done, on the target and in the strand that set it up.
class continuation : public job, private listener {
 public:
  void run_after(completion& input);

 protected:
  ~continuation() = default;

  /// Under the runtime's lock.
  void list_pending_input(std::vector<completion*>& inputs) const;

  /// For `retire`: runs the job once more, when `input` is done.
  void run_again_after(completion& input) noexcept;

 private:
  void notify() noexcept override;

  completion* pending_input_ = nullptr;
  scheduler* device_jobs_ = nullptr;  ///< Null on a CPU.
};

/// Done when enough of its inputs are.
class when_state : public completion {
 public:
  /// Null inputs are passed over.
  when_state(std::span<completion* const> inputs, std::size_t needed);
  ~when_state() override;

  /// Starts listening. Call it once the derived class is complete.
  void start() noexcept;

  /// The index of the input that made it done.
  [[nodiscard]] std::size_t deciding_input() const noexcept { return deciding_input_; }

 protected:
  /// The same for one that owns its inputs.
  void start_for_all(std::span<completion* const> inputs) noexcept;

  /// Under the runtime's lock.
  void list_unfinished_branches(std::vector<completion*>& inputs) const;

 private:
  class branch;

  void note_done(std::size_t input) noexcept;
  void complete_in_turn() noexcept;

  when_state* next_decided_ = nullptr;
  branch* branches_;
  std::size_t count_;
  std::size_t needed_;
  std::size_t deciding_input_ = 0;
};

}  // namespace ferry::detail
