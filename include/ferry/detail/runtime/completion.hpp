// The state behind a future, and the work that can follow it.
#pragma once

#include <ferry/detail/message/byte_buffer.hpp>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <new>
#include <vector>

namespace ferry::detail {

class fiber;
class scheduler;

/// How many calls and continuations of this process are ready to run. Written under the runtime's lock.
extern std::atomic<std::size_t> queued_jobs;

/// Hands an error to the program, which makes it one that was collected.
[[noreturn]] void rethrow_collected(const std::exception_ptr& error);

/// Is told once that a completion is done. All its members are used under the runtime's lock.
class listener {
 public:
  listener() = default;
  listener(const listener&) = delete;
  listener& operator=(const listener&) = delete;

  virtual void notify() noexcept = 0;

  void join(listener*& list) noexcept;
  void leave() noexcept;

 protected:
  ~listener() = default;

 private:
  friend class completion;

  listener* next_ = nullptr;
  listener** link_to_this_ = nullptr;
};

/// Something that finishes once, with or without an error.
///
/// Its owner deletes it when it is done, or abandons it; then whoever completes it deletes it.
class completion {
 public:
  completion() = default;
  completion(const completion&) = delete;
  completion& operator=(const completion&) = delete;
  virtual ~completion() {
    if (is_listed_as_failed_) [[unlikely]] {
      leave_failed_list();
    }
  }

  /// Small ones come from a per-thread pool.
  static void* operator new(std::size_t size);  // NOLINT(misc-new-delete-overloads): the sized delete matches it.
  static void operator delete(void* memory, std::size_t size) noexcept;
  static void* operator new(std::size_t size, std::align_val_t alignment) { return ::operator new(size, alignment); }
  static void operator delete(void* memory, std::align_val_t alignment) noexcept {
    ::operator delete(memory, alignment);
  }

  [[nodiscard]] bool is_done() const noexcept { return done_.load(std::memory_order_acquire); }

  /// Returns when it is done. Other calls of this process may run meanwhile.
  void wait() {
    if (!is_done() || queued_jobs.load(std::memory_order_relaxed) != 0) wait_in_runtime();
  }

  /// Returns whether it is done.
  bool wait_for(double seconds);
  bool poll();

  /// Waits, then throws its error if it has one.
  void collect() {
    wait();
    if (error) rethrow_collected(error);
  }

  /// Gives up ownership. An error is then printed, and fails the job.
  void abandon() noexcept;

  /// For `exit`, which destroys no local future: reports the errors that those still hold. Under the runtime's lock.
  static void drop_all_errors() noexcept;

  /// Asks the calls that it waits for to stop.
  void cancel();

  /// Marks it done. The caller must not touch it again.
  void complete() noexcept;

  // These need the runtime's lock.
  void complete_locked() noexcept;

  /// Does the same if nobody listens and it has an owner, but wakes no thread. Returns whether it did.
  bool try_complete_quietly() noexcept {
    if (abandoned_ || listeners_ != nullptr) return false;
    done_.store(true, std::memory_order_release);
    return true;
  }
  virtual void list_pending_inputs(std::vector<completion*>& /*inputs*/) const {}
  /// For one that no request stands for.
  virtual void request_cancellation() {}

  void add_listener(listener& follower) noexcept { follower.join(listeners_); }

  std::exception_ptr error;
  int answered_by = -1;            ///< The process whose reply completes it, if one does.
  bool uses_local_memory = false;  ///< It is a copy with a local side, which its owner may free next.
  bool follows_local_copy = false;
  bool error_is_reported = false;  ///< So it is not printed.
  bool holds_user_values = false;  ///< Its destructor must run outside the runtime's lock.

 protected:
  /// Before it is deleted with an error that its owner has not taken. It may be called under the runtime's lock.
  virtual void on_error_dropped() noexcept;

 private:
  friend class disposal;

  void wait_in_runtime();
  void wait_for_local_copies();

  /// Returns whether it was abandoned, and so must be disposed of.
  bool publish() noexcept;
  void dispose() noexcept;
  void leave_failed_list() noexcept;

  std::atomic<bool> done_{false};
  bool abandoned_ = false;
  bool is_listed_as_failed_ = false;
  listener* listeners_ = nullptr;
};

/// Completed by another process's reply.
class request : public completion {
 public:
  request() noexcept {}  // NOLINT(modernize-use-equals-default): leaves `small_` uninitialised.

  /// Null unless the payload is a few bytes, and exactly that many.
  [[nodiscard]] const std::byte* short_payload(std::size_t size) const noexcept {
    return size <= sizeof small_ && size == payload_size_ ? small_ : nullptr;
  }

  [[nodiscard]] bytes_view payload() const noexcept {
    return payload_size_ <= sizeof small_ ? bytes_view(small_, payload_size_) : large_.view().last(payload_size_);
  }

  std::uint32_t number = 0;  ///< In its header.
  std::uint8_t unit = 0;     ///< Which target of the answering process it went to.

 private:
  friend class request_table;

  std::size_t payload_size_ = 0;
  byte_buffer large_;
  std::byte small_[40];
};

/// User code that waits for its turn on a target's one thread of calls.
class job {
 public:
  job() = default;
  job(const job&) = delete;
  job& operator=(const job&) = delete;

  /// Under the runtime's lock. False if it may not start yet, and has seen to being queued again.
  virtual bool admit() noexcept { return true; }

  /// On a stack of its own.
  virtual void run() noexcept = 0;

  /// Instead of `run`, when no stack is to be had.
  virtual void refuse(std::exception_ptr why) noexcept = 0;

  /// Under the runtime's lock, last. It may delete the job.
  virtual void retire() noexcept = 0;

  /// Operations of one strand keep their order. A thread is a strand, and so are the calls that one strand sent.
  std::uint32_t strand = 0;

 protected:
  ~job() = default;

 private:
  friend class job_queue;
  friend class scheduler;

  job* next_ = nullptr;
  fiber* stack_ = nullptr;
};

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
