#pragma once

#include "task/loop_owner/plan_maker.hpp"
#include "task/loop_owner/site_table.hpp"
#include "task/plan/planner.hpp"

#include <deque>
#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <vector>

namespace ferry::detail {

/// Beside a loop whose parts take this long together, a message or a launch costs little.
inline constexpr double long_loop_seconds = 200e-6;

/// The result of a reduction, for the later loops that take its future.
struct reduced_value {
  std::uint32_t graph = 0;
  std::uint64_t serial = 0;
  std::uint64_t number = 0;  ///< Of its operation, while that is running.
  byte_buffer bytes;
  shared_failure error;
};

/// Tells a caller who waits for it whether a loop can run at all.
struct loop_admission {
  bool is_decided = false;
  std::exception_ptr refusal;
};

/// A loop, or something that the members do for the sake of loops.
struct loop_operation {
  enum class sort : std::uint8_t { loop, inspection, eviction, end_of_lease };

  /// What few operations need.
  struct details {
    loop_admission* admission = nullptr;
    std::vector<shared_array> also_awaited;  ///< Their leases.
    std::vector<shared_array> arrays;        ///< Of its plan, if it has no site.
    std::vector<double> seconds;             ///< By member.
    std::vector<shared_touch> touches;
    std::size_t failed_member = ~std::size_t{0};
    std::unique_ptr<inspection_state> inspection;

    // For the end of a lease.
    shared_array leased;
    bool frees_blocks = false;
    bool discards = false;
    std::vector<index_set> by_node;
  };

  details& more() { return rarely_used ? *rarely_used : *(rarely_used = std::make_unique<details>()); }
  [[nodiscard]] std::span<const shared_array> arrays() { return site ? site->arrays : more().arrays; }

  sort kind = sort::loop;
  std::uint64_t serial = 0;
  std::shared_ptr<loop_site> site{};
  byte_buffer values{};
  std::uint32_t flags = 0;  ///< Those of its command.
  std::vector<std::shared_ptr<reduced_value>> inputs{};
  std::shared_ptr<reduced_value> reduced{};
  completion* result = nullptr;
  std::size_t weight = 0;  ///< Its share of the graph's pending bytes.
  shared_failure error{};

  // Once it has been issued.
  std::uint64_t number = 0;  ///< 0 if the members were not sent it.
  std::shared_ptr<const sent_plan> plan{};
  std::shared_ptr<site_cut> cut{};
  std::unique_ptr<details> rarely_used{};
};

/// What a graph's loops need of it. None of these may call them back.
class loop_sink : public loop_outlet {
 public:
  virtual void retire(loop_operation& loop) = 0;
  virtual void note_lease(std::uint64_t lease) = 0;

  /// Whether loops and tasks might not both find room on a device.
  [[nodiscard]] virtual bool is_short_of_device_memory() const = 0;

 protected:
  ~loop_sink() = default;
};

/// The loops of one graph, in the process that has made it. They are issued in the order of their submission, each when
/// it has its arrays, and retire in that order too. Needs the planning lock.
class loop_queue {
 public:
  loop_queue(planner& tasks, loop_sink& sink, std::uint32_t graph, bool checks_all);

  // loop_queue.cpp
  [[nodiscard]] site_table& sites() noexcept { return sites_; }
  const shared_array& array_for(array_record& record);
  const loop_operation& submit(loop_operation loop);

  /// Issues and retires what it can. Returns whether the task planner has more to do then.
  bool advance(double now);

  [[nodiscard]] bool idle() const noexcept { return waiting_.empty() && running_.empty() && !stream_.is_stopping(); }
  [[nodiscard]] std::size_t size() const noexcept { return waiting_.size() + running_.size(); }
  [[nodiscard]] const loop_site* oldest_running() const noexcept {
    return running_.empty() ? nullptr : running_.front().site.get();
  }

  /// Whether the members have enough to do that later loops may wait to share a message.
  [[nodiscard]] bool keeps_members_busy() const noexcept {
    return oldest_running() != nullptr && oldest_running()->least_seconds > long_loop_seconds;
  }

  /// Once it is idle.
  void close();

  // leases.cpp
  [[nodiscard]] std::size_t lease_count() const noexcept { return lease_count_; }

  /// Before a task or a host access is submitted: has the loops so far give back its arrays.
  void make_way_for(step& user);
  void on_granted(const step& lease);
  void drop(const array_record& record);
  void forget(const array_record& unused);

  /// Throws `ferry::error` if any of it is borrowed.
  void check_not_borrowed(const array_record& record) const;

  // loop_reports.cpp

  /// `failure_in(details)` reads the exception of a member that has failed.
  void on_report(std::size_t member, std::uint64_t number, bytes_view report,
                 const std::function<shared_failure(const loop_member&, bytes_view)>& failure_in);
  void lose_process(int process, const shared_failure& why);
  void lose_space(int space, const shared_failure& why);

  /// Fails a loop, unless it has been issued.
  void abandon(std::uint64_t serial, const shared_failure& why);

 private:
  using operation_list = std::deque<loop_operation>;

  // loop_queue.cpp
  bool try_to_issue_next();
  bool try_to_issue_loop(loop_operation& loop);
  bool try_to_plan(loop_operation& loop);
  [[nodiscard]] bool is_short_on_a_device(const loop_site& site) const noexcept;
  void choose_checks(loop_operation& loop) const;
  void send(loop_operation& operation);
  bool needs_meeting(loop_operation& operation);
  void retire(loop_operation& over);
  void learn_from(loop_operation& loop) const;
  void adjust_window(double now);

  // leases.cpp
  void open_lease(const shared_array& array);
  step* end_lease(const shared_array& array, bool frees_blocks, bool discards);
  void lease_for(loop_operation& loop);
  void issue_end_of_lease(loop_operation& end);
  void finish_lease(loop_operation& end);
  bool try_to_begin(loop_array& array);

  // loop_reports.cpp
  operation_list::iterator find_running(std::uint64_t number);
  void read_notes(reader& in);
  void on_failure(std::size_t member, std::uint64_t number, const shared_failure& why);
  void doom(const operation_list::iterator& first, const shared_failure& why);
  void check_shared_touches();

  // These take an array's poison from `by_array` if that is given, and otherwise from the array.
  using poison_by_array = std::map<loop_array*, poison_map>;
  static shared_failure poison_for(const loop_operation& loop, poison_by_array* by_array = nullptr);
  static void spread_poison(loop_operation& loop, poison_by_array* by_array = nullptr);

  void stop_stream(const shared_failure& why);
  void recover();
  void roll_back(loop_array& array, const std::vector<int>& lost_blocks);

  planner& tasks_;
  const machine& machine_;
  loop_sink& sink_;
  bool checks_all_;
  loop_stream stream_;  // Before all that holds its plans.
  std::map<std::uint64_t, shared_array> arrays_;
  plan_maker plans_{machine_, stream_, arrays_};
  site_table sites_;

  operation_list waiting_;
  operation_list running_;
  bool is_inspecting_ = false;
  bool has_poison_ = false;  ///< It may have been replaced since.
  std::uint64_t last_retired_ = 0;
  std::uint64_t meetings_ = 1;
  std::size_t bytes_in_flight_ = 0;

  // The members get a few hundredths of a second of work ahead, so that the rest is cut on newer knowledge.
  std::size_t window_ = least_window;
  static constexpr std::size_t least_window = 16;
  std::size_t retired_in_window_ = 0;
  double window_start_ = 0;

  std::size_t lease_count_ = 0;
  bool has_ended_lease_ = false;
  bool tasks_may_fill_devices_ = false;
  bool loops_may_fill_devices_ = false;
  step_list freeing_;  ///< The leases whose ends free the devices for tasks.

  shared_failure stop_cause_;  ///< Until the stream has stopped, and its loops have been failed.
  shared_failure last_loss_;
};

}  // namespace ferry::detail
