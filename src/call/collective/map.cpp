#include <ferry/detail/call/map.hpp>

#include "base/text.hpp"
#include "call/collective/map_plan.hpp"
#include "call/posts.hpp"
#include "call/service.hpp"
#include "runtime/errors/uncollected.hpp"

#include <ferry/cancellation.hpp>

#include <algorithm>
#include <ctime>
#include <deque>
#include <unordered_set>

namespace ferry::detail {
namespace {

/// A few nanoseconds to read, where the exact clock would cost more than a small input does.
std::int64_t coarse_nanoseconds() noexcept {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
  return time.tv_sec * std::nano::den + time.tv_nsec;
}

/// Tells a map which of its targets have answered. Shared with the replies, which may outlive the map.
class answer_queue {
 public:
  static void watch(const std::shared_ptr<answer_queue>& queue, completion& reply, std::size_t worker) {
    const runtime_guard lock(runtime_lock);
    reply.error_is_reported = true;
    if (reply.is_done()) return queue->push(worker);
    when_done(reply, [queue, worker] { queue->push(worker); });
  }

  std::size_t wait_for_next() {
    std::unique_lock lock(runtime_lock);
    if (workers_.empty()) {
      completion arrival;
      arrival_ = &arrival;
      const unlocked while_waiting(runtime_lock);
      arrival.wait();
    }
    const std::size_t next = workers_.front();
    workers_.pop_front();
    return next;
  }

 private:
  void push(std::size_t worker) {
    workers_.push_back(worker);
    if (arrival_ != nullptr) std::exchange(arrival_, nullptr)->complete_locked();
  }

  std::deque<std::size_t> workers_;
  completion* arrival_ = nullptr;
};

/// Keeps each target busy with one batch, and a second queued behind it if batches are short.
class map_driver {
 public:
  map_driver(std::span<const target> targets, map_work& work) : work_(work), plan_(work.total) {
    std::unordered_set<target> seen;
    for (const target where : targets) {
      if (!seen.insert(where).second) continue;
      follow_posts(where);  // So that a death in a batch is not taken for one in a post.
      idle_workers_.push_back(workers_.size());
      workers_.push_back({where});
    }
    alive_ = workers_.size();
    memory_bound_ = std::max<std::size_t>(std::size_t{32} << 20U, 8 * map_work::max_batch_bytes * alive_);
  }

  void run() {
    for (send_batches(); in_flight_ != 0; send_batches()) {
      collect(answers_->wait_for_next());
      if (cancellation_requested()) throw cancelled();
    }
    if (plan_.has_nothing_to_send()) return;
    memory_writer probe;
    if (sent_any_ || work_.write_inputs(probe, 0, 1) != 0) throw_no_targets();
  }

  /// After an error: nothing of the map runs on once it has thrown.
  void cancel_and_wait() noexcept {
    for (worker& each : workers_) {
      for (batch& sent : each.batches) sent.reply.cancel();
    }
    for (worker& each : workers_) {
      for (batch& sent : each.batches) sent.reply.wait();
    }
  }

 private:
  struct batch {
    map_plan::portion inputs;
    std::size_t bytes;
    future<batch_result> reply;
    bool is_withdrawn = false;
  };

  struct worker {
    target where;
    map_plan::pace speed{};
    std::vector<batch> batches{};  ///< Oldest first.
  };

  struct finished_batch {
    batch_result result;
    std::size_t bytes_held;
  };

  [[noreturn]] void throw_no_targets() const {
    if (last_loss_) rethrow_collected(last_loss_);
    throw make_error("map has inputs but no targets. Pass at least one");
  }

  void send_batches() {
    while (!idle_workers_.empty() && (drop_if_lost(workers_[idle_workers_.front()]) || try_send(idle_workers_.front())))
      idle_workers_.pop_front();
    if (!idle_workers_.empty() && plan_.has_nothing_to_send()) withdraw_queued_batches();
    if (answered_last_ && idle_workers_.empty()) send_ahead(*answered_last_);
  }

  /// A target that died while idle must not get an input, which would then be blamed for it.
  bool drop_if_lost(const worker& idle) {
    const process_table& peers = runtime_context::current().peers;
    const runtime_guard lock(runtime_lock);
    const std::exception_ptr loss = peers.loss(idle.where);
    if (loss) note_loss(loss);
    return loss != nullptr;
  }

  void note_loss(const std::exception_ptr& loss) {
    note_collected({mark_of(loss).cause, static_cast<std::uint64_t>(loss_extent::process)});
    last_loss_ = loss;
    alive_ = std::max<std::size_t>(alive_ - 1, 1);
  }

  void send_ahead(std::size_t number) {
    const worker& to = workers_[number];
    if (to.batches.size() == 1 && to.speed.has_short_batches() && !to.batches[0].inputs.is_suspect) try_send(number);
  }

  bool try_send(std::size_t number) {
    worker& to = workers_[number];
    const bool has_memory = !work_.bounds_memory || bytes_held_ < memory_bound_;
    std::optional<map_plan::portion> next =
        plan_.propose(to.speed, alive_, has_memory ? std::nullopt : std::optional(delivered_));
    if (!next || (next->is_suspect && !to.batches.empty())) return false;
    memory_writer inputs;
    next->count = work_.write_inputs(inputs, next->first, next->count);
    plan_.take(*next, next->count);
    if (next->count == 0) return false;

    sent_any_ = true;
    const std::size_t bytes = inputs.size() + next->count * sizeof(std::size_t);
    to.batches.push_back({*next, bytes, work_.send(to.where, inputs.view(), next->count)});
    answer_queue::watch(answers_, future_access::state_of(to.batches.back().reply), number);
    bytes_held_ += bytes;
    ++in_flight_;
    may_have_queued_ |= to.batches.size() > 1;
    return true;
  }

  /// Some target is idle, so a batch should not wait behind one that may turn out long.
  void withdraw_queued_batches() {
    if (!std::exchange(may_have_queued_, false)) return;
    const runtime_guard lock(runtime_lock);
    for (worker& each : workers_) {
      if (each.batches.size() < 2 || std::exchange(each.batches[1].is_withdrawn, true)) continue;
      service_of<call_service>().cancel(future_access::state_of(each.batches[1].reply), cancel_scope::only_if_queued);
    }
  }

  void collect(std::size_t number) {
    worker& from = workers_[number];
    answered_last_ = number;
    const auto found = std::find_if(from.batches.begin(), from.batches.end(),
                                    [](const batch& sent) { return future_access::state_of(sent.reply).is_done(); });
    if (found == from.batches.end()) return;  // They went with their target.
    try {
      accept(from, found);
    } catch (const target_lost& lost) {
      if (lost.target() != from.where) throw;
      recover(from, lost);
      return;
    }
    if (from.batches.empty()) idle_workers_.push_back(number);
    deliver();
  }

  void accept(worker& from, std::vector<batch>::iterator answered) {
    batch_result result;
    try {
      if (const auto& error = future_access::state_of(answered->reply).error) std::rethrow_exception(error);
      result = answered->reply.get();
    } catch (const cancelled&) {
      if (!answered->is_withdrawn) throw;
    }
    const batch sent = std::move(*answered);
    from.batches.erase(answered);
    settle(sent, std::min<std::size_t>(result.count, sent.inputs.count), sent.inputs.is_suspect);
    if (result.count == 0) return;
    if (result.count > sent.inputs.count) throw_corrupt("a batch has more results than inputs");
    if (!sent.inputs.is_suspect) from.speed.note(result.count, duration(result.nanoseconds));
    done_ += result.count;
    const std::size_t held = sent.bytes * result.count / sent.inputs.count + result.results.size();
    bytes_held_ += held;
    finished_.emplace(sent.inputs.first, finished_batch{std::move(result), held});
  }

  void settle(const batch& sent, std::size_t done, bool rest_is_suspect) {
    plan_.put_back({sent.inputs.first + done, sent.inputs.count - done, rest_is_suspect});
    bytes_held_ -= sent.bytes;
    --in_flight_;
  }

  /// A batch that was sent ahead may have been running too, if the function waits in ferry.
  void recover(worker& dead, const target_lost& lost) {
    const map_plan::portion running = dead.batches.front().inputs;
    if (running.is_suspect) {
      note_collected(mark_of(std::current_exception()));
      throw target_lost(lost.target(), concat("ferry: input ", running.first,
                                              " of a map has killed two targets. Leave it "
                                              "out, or run it alone under a debugger. The second: ",
                                              lost.what()));
    }
    for (const batch& sent : dead.batches) settle(sent, 0, true);
    dead.batches.clear();
    note_loss(std::current_exception());
  }

  void deliver() {
    for (auto next = finished_.begin(); next != finished_.end() && next->first == delivered_;
         next = finished_.erase(next)) {
      const batch_result& result = next->second.result;
      reader results(result.results);
      work_.consume(results, result.count);
      results.expect_end();
      delivered_ += result.count;
      bytes_held_ -= next->second.bytes_held;
    }
    if (std::exchange(reported_, done_) != done_) work_.note_progress(done_);
  }

  map_work& work_;
  map_plan plan_;
  std::vector<worker> workers_;
  std::deque<std::size_t> idle_workers_;  ///< The live workers that have no batch.
  std::optional<std::size_t> answered_last_;
  std::shared_ptr<answer_queue> answers_ = std::make_shared<answer_queue>();
  std::map<std::size_t, finished_batch> finished_;  ///< Waiting for earlier results, by their first input.
  std::exception_ptr last_loss_;
  std::size_t alive_ = 0;
  std::size_t in_flight_ = 0;
  std::size_t bytes_held_ = 0;
  std::size_t memory_bound_ = 0;
  std::size_t done_ = 0;
  std::size_t reported_ = 0;
  std::size_t delivered_ = 0;
  bool sent_any_ = false;
  bool may_have_queued_ = false;
};

}  // namespace

batch_timer::batch_timer() noexcept
    : start_(now().time_since_epoch().count()), coarse_deadline_(coarse_nanoseconds() + duration(25ms).count()) {}

bool batch_timer::is_over(std::size_t result_bytes) const noexcept {
  return result_bytes >= 4 * map_work::max_batch_bytes || coarse_nanoseconds() >= coarse_deadline_;
}

batch_result batch_timer::finish(std::uint64_t count, bytes_view results) const {
  return {count, now().time_since_epoch().count() - start_, {results.begin(), results.end()}};
}

void run_map(std::span<const target> targets, map_work& work) {
  map_driver driver(targets, work);
  try {
    driver.run();
  } catch (...) {
    driver.cancel_and_wait();
    throw;
  }
}

}  // namespace ferry::detail
