#pragma once

#include "global/array/access_list.hpp"
#include "runtime/progress_engine.hpp"

#include <ferry/detail/call/pending_writes.hpp>

#include <map>
#include <unordered_map>

namespace ferry::detail {

/// Packs the `put`s and `add`s for each process of another node, and knows which have taken effect. A batch leaves when
/// it is full, when any thread waits, or when the progress thread next looks.
/// Needs the runtime's lock, which its functions release while they wait.
class write_batches {
 public:
  write_batches(messenger& messages, progress_engine& progress) : messages_(messages), progress_(progress) {}
  write_batches(const write_batches&) = delete;
  write_batches& operator=(const write_batches&) = delete;

  /// Prints an error that nobody has collected.
  void on_runtime_end();

  /// Waits if the owner is far behind.
  void add(const resource& part, element_access how, std::size_t element_size, std::size_t offset,
           const void* operands);

  /// Whatever is sent afterwards follows them. It never waits.
  void send_all();

  /// Returns the error to throw, if any.
  std::exception_ptr await_all(on_failed_write then);

  [[nodiscard]] bool idle() const noexcept { return unsent_.empty(); }

 private:
  struct link {
    access_list filling;
    std::uint64_t sent = 0;
    std::uint64_t done = 0;
    std::multimap<std::uint64_t, completion*> waiters;  ///< By the number of batches that must be done.
  };

  void send(int peer);
  static void await(link& to, std::uint64_t needed);
  void on_answer(link& to, const std::exception_ptr& error);
  void publish_state() const noexcept;

  messenger& messages_;
  progress_engine& progress_;
  std::unordered_map<int, link> links_;  ///< By rank.
  std::vector<int> unsent_;
  std::size_t in_flight_ = 0;
  std::exception_ptr failure_;
};

}  // namespace ferry::detail
