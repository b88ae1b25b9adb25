#pragma once

#include "task/loop_run/messages.hpp"
#include "task/run/task_runner.hpp"

#include <atomic>
#include <deque>
#include <functional>
#include <map>
#include <set>
#include <vector>

namespace ferry::detail {

/// Thrown through a member that waits, when its stream has been aborted.
struct stream_aborted {};

struct received_parcel {
  [[nodiscard]] bytes_view bytes() const noexcept { return message.view().subspan(start); }

  byte_buffer message;
  std::size_t start = 0;
  std::uint32_t verdicts = 0;
  pinned_region on_device{};  ///< In place of the message, between two devices of one process.
};

/// A member's messages: parcels to and from the others, its reports, and the owner's verdicts.
///
/// A member whose kernel has failed sends nothing until the owner has said which operations fail with it. So nobody
/// runs a kernel on what that should have written.
class member_channel {
 public:
  /// Hands a parcel to a member of this process.
  using local_delivery = std::function<void(const member_address& to, std::uint32_t from, received_parcel)>;

  member_channel(const executor_parts& parts, member_address address, local_delivery deliver)
      : parts_(parts), address_(address), deliver_(std::move(deliver)) {}

  // These need the runtime's lock.
  void open(stream_opening opening);
  void add_parcel(std::uint32_t from, received_parcel parcel);
  void add_verdict(const loop_verdict& verdict);
  void add_progress(std::uint32_t child, std::uint64_t done, bytes_view notes);
  void abort() noexcept;
  void wake() noexcept;

  /// The operation's work is with a device, which has yet to say how it went.
  void note_unconfirmed() noexcept { ++unconfirmed_; }
  void confirm(std::uint64_t number, const std::exception_ptr& error);

  void note_done(std::uint64_t number) noexcept { done_ = number; }
  void report_progress();
  void report(loop_report::sort kind, std::uint64_t number, bytes_view details);

  /// Returns once `is_ready()`, which is asked under the lock. Throws `stream_aborted`.
  template <class Ready>
  void await(Ready is_ready) {
    while (!is_ready()) await_news();
  }

  [[nodiscard]] bool is_open() const noexcept { return !members_.empty(); }
  [[nodiscard]] bool is_aborted() const noexcept { return is_aborted_; }

  /// A member that waits within its node had better sleep, since the one that is late may be waiting for a core.
  [[nodiscard]] bool waits_for_another_node() const noexcept { return waiter_ != nullptr && receives_from_afar_; }
  [[nodiscard]] bool has_unconfirmed() const noexcept { return unconfirmed_ != 0; }

  // These need no lock once it is open.
  [[nodiscard]] const member_address& address() const noexcept { return address_; }
  [[nodiscard]] const loop_member& member(std::size_t number) const { return members_.at(number); }
  [[nodiscard]] const loop_member& self() const noexcept { return members_[address_.member]; }
  [[nodiscard]] std::span<const std::size_t> children() const noexcept { return children_; }

  // The rest are for the member's job. They take the lock themselves, and may throw `stream_aborted`.

  /// Waits until all its earlier work is confirmed, and all its failures have had their verdicts.
  void settle();
  [[nodiscard]] bool may_run(std::uint64_t number);
  [[nodiscard]] bool has_failed(std::uint64_t number);
  void fail(std::uint64_t number, const std::exception_ptr& error);
  [[noreturn]] void give_up(std::uint64_t number, const std::exception_ptr& error);
  void add_note(std::uint64_t number, loop_note::sort kind, bytes_view details);

  /// Settles, and writes the header. The caller adds the bytes.
  void start_parcel(writer& message, std::size_t peer);
  void send(std::size_t peer, writer& message);
  void hand_over(std::size_t peer, pinned_region on_device);
  received_parcel receive(std::size_t peer);

  /// Returns when all members of its node have called it.
  void meet_node();

  /// Adds the shares of all other members that compute to its own, in no order. All must call it.
  void all_gather(std::vector<byte_buffer>& shares);

  duration time_waited{};

 private:
  void await_news();
  void await_settled();
  void write_header(writer& message, std::size_t peer) const;
  void send_locked(std::size_t peer, writer& message);
  received_parcel receive_locked(std::size_t peer);
  void report_failure(loop_report::sort kind, std::uint64_t number, const std::exception_ptr& error);

  const executor_parts& parts_;
  member_address address_;
  local_delivery deliver_;
  std::uint32_t graph_ = 0;
  std::vector<loop_member> members_;
  std::size_t computing_ = 0;
  std::vector<std::size_t> children_;
  std::vector<std::size_t> of_node_;  ///< Empty for a device.

  std::map<std::size_t, std::deque<received_parcel>> parcels_;  ///< By sender.
  completion* waiter_ = nullptr;
  bool receives_from_afar_ = false;
  bool is_aborted_ = false;

  std::uint32_t verdicts_ = 0;
  std::set<std::uint64_t> failed_;
  std::set<std::uint64_t> skipped_;
  std::set<std::uint64_t> unanswered_;     ///< Its own failures.
  std::atomic<bool> knows_of_failures_{};  ///< Until then, `may_run` needs no lock.
  std::size_t unconfirmed_ = 0;

  std::uint64_t done_ = 0;
  std::uint64_t reported_ = 0;
  std::vector<std::uint64_t> done_below_;  ///< By child.
  std::vector<std::byte> notes_;
};

/// Where the bytes of a parcel start in its message.
inline constexpr std::size_t parcel_header_size = sizeof(message_kind) + sizeof(loop_parcel);

}  // namespace ferry::detail
