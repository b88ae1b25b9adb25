#pragma once

#include "task/loop/partial_tree.hpp"
#include "task/loop_run/contributions.hpp"
#include "task/loop_run/member_channel.hpp"
#include "task/loop_run/strip_additions.hpp"

#include <ferry/detail/device/cpu_loops.hpp>

#include <deque>
#include <optional>
#include <vector>

namespace ferry::detail {

/// A command, as it waits for its turn.
struct received_command : loop_command {
  struct input {
    std::uint64_t number;
    byte_buffer value;
  };

  std::vector<input> inputs;
  byte_buffer values;
};

/// What a member keeps from one operation to the next.
struct member_context {
  const executor_parts& parts;
  member_channel& channel;
  member_place place;
  std::deque<received_command::input> results{};  ///< Of the reductions that later commands may ask for.
};

/// Carries out one plan of a member, as often as it is commanded to. For the member's job, without the runtime's lock.
class part_runner {
 public:
  /// `function` is null unless the plan has a kernel.
  part_runner(member_plan plan, local_function* function, member_context& member);

  /// Throws only `stream_aborted`. It reports all other errors itself.
  void execute(const received_command& command);

  /// Only hands the kernel of the whole part to the device, and never waits, so that it can be recorded. For a command
  /// that moves nothing, and is neither checked nor timed. Throws what the launch throws.
  void launch(const received_command& command);

  [[nodiscard]] const member_plan& plan() const noexcept { return plan_; }
  [[nodiscard]] const local_function* function() const noexcept { return function_; }

  duration last_took = duration::max() / 2;

 private:
  void go_through_steps();
  void prepare();
  void send(const parcel_plan& parcel);
  void receive(const parcel_plan& parcel);
  void run_rim();
  void run_kernel(const box& indices);
  void run_checked();
  void run_strips();
  void run_strip(const strip& own, placed_view* views, bytes_view values);
  void exchange_contributions();
  void reduce();
  void invoke(incoming_loop::request wanted, const box& indices, placed_view* views, run_checker* checker = nullptr);
  void call_typed_code(incoming_loop::request wanted, const box& indices, placed_view* views, bytes_view values,
                       run_checker* checker = nullptr);
  [[nodiscard]] std::vector<placed_view> views_of(std::span<const array_block> blocks) const;
  [[nodiscard]] bool hands_over_to(std::size_t peer) const;
  void find_reduced_values();

  template <class Work>
  void attempt(Work work);

  template <class Work>
  void with_values(Work work);

  const member_plan plan_;
  local_function* function_;
  member_context& member_;
  member_channel& channel_;
  accelerator* device_;
  callable_ref callable_;
  kernel_site site_;
  bool is_serial_;
  part_memory memory_;
  contributions contributions_;
  std::optional<partial_tree> tree_;
  std::vector<placed_view> views_;
  std::vector<strip> strips_;                    ///< Only for a loop with accumulators on a CPU, once it has run.
  std::deque<strip_additions> strip_additions_;  ///< Only if there are several.
  loop_history strip_history_{};
  std::vector<bytes_view> reduced_values_;
  std::vector<byte_buffer> shares_;
  std::uint32_t trace_name_ = 0;

  // Of the operation at hand.
  const received_command* command_ = nullptr;
  bool is_timed_ = false;
  duration kernel_time_{};
  std::uint64_t bytes_received_ = 0;
};

}  // namespace ferry::detail
