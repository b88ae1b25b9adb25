#pragma once

#include "base/work_queue.hpp"
#include "task/loop_run/messages.hpp"
#include "task/run/executor.hpp"

#include <map>
#include <memory>
#include <set>
#include <vector>

namespace ferry::detail {

class stream_member;
struct received_parcel;

/// The members of streams that are in this process. It hands them their messages. Needs the runtime's lock.
class member_table {
 public:
  explicit member_table(executor& steps);
  ~member_table();

  /// Reads one `loop_order`. Call `send_forwarded` after the last of a message.
  void on_order(int owner, reader& in);
  void send_forwarded();

  void on_forwarded(int source, forwarded_loop_orders head, reader& in);
  void on_parcel(const arrival& message, const loop_parcel& head);
  void on_progress(int source, const loop_progress& head, reader& notes);
  void on_loss(int rank);

  [[nodiscard]] bool idle() const noexcept;
  [[nodiscard]] bool waits_for_another_node() const noexcept;

  /// Without the lock.
  void stop();

 private:
  friend class stream_member;

  /// Null if it has been aborted. Another member's message may come before the owner has opened the stream.
  stream_member* find(const member_address& address);
  void deliver(const member_address& to, std::uint32_t from, received_parcel parcel);
  void forward(const member_address& to, const loop_member& child, bytes_view command);
  void remove(const member_address& address);
  std::unique_ptr<work_queue> take_thread();

  struct forwarded_batch {
    record_batch orders;
    urgency how = urgency::normal;
  };

  executor& steps_;
  const executor_parts& parts_ = steps_.parts();
  std::map<member_address, std::unique_ptr<stream_member>> members_;
  std::vector<std::unique_ptr<stream_member>> removed_;  ///< Their own jobs may have removed them.
  std::set<member_address> aborted_;
  std::map<int, forwarded_batch> forwarded_;  ///< By process.
  bool has_forwarded_ = false;
  std::vector<std::unique_ptr<work_queue>> spare_threads_;
};

}  // namespace ferry::detail
