#include "run/dispatcher.hpp"

#include <ferry/when.hpp>

#include <algorithm>

namespace md {

dispatcher::dispatcher(const std::vector<ferry::target>& targets) {
  for (const ferry::target each : targets) loads_[each] = 0;
}

void dispatcher::enqueue(batch& owner, sender send) {
  ++owner.calls_left;
  waiting_.push_back({&owner, std::move(send)});
}

/// A second call hides the way to the host and back, but must not wait where another target could have run it.
void dispatcher::dispatch() {
  while (!waiting_.empty()) {
    const auto idlest = std::ranges::min_element(loads_, {}, [](const auto& each) { return each.second; });
    const std::size_t most = waiting_.size() > loads_.size() && waiting_.front().deaths == 0 ? 2 : 1;
    if (idlest->second >= most) return;
    call next = std::move(waiting_.front());
    waiting_.pop_front();
    next.where = idlest->first;
    try {
      answers_.push_back(next.send(next.where));
      ++idlest->second;
      sent_.push_back(std::move(next));
    } catch (const ferry::target_lost& loss) {
      recover(std::move(next), loss, false);
    }
  }
}

void dispatcher::advance() {
  dispatch();
  const auto place = static_cast<std::ptrdiff_t>(ferry::when_any(answers_).get());
  call ended = std::move(sent_[static_cast<std::size_t>(place)]);
  ferry::future<void> answer = std::move(answers_[static_cast<std::size_t>(place)]);
  sent_.erase(sent_.begin() + place);
  answers_.erase(answers_.begin() + place);
  const bool was_running = std::ranges::count(sent_.begin(), sent_.begin() + place, ended.where, &call::where) == 0;
  const auto load = loads_.find(ended.where);
  if (load != loads_.end()) --load->second;

  std::string failure;
  try {
    answer.get();
  } catch (const ferry::target_lost& loss) {
    return recover(std::move(ended), loss, was_running && load != loads_.end());
  } catch (const std::exception& error) {
    failure = error.what();
  }
  dispatch();
  complete(ended, failure);
}

void dispatcher::recover(call lost, const ferry::target_lost& loss, bool was_running) {
  if (loads_.erase(lost.where) != 0) on_loss(loss.what());
  if (loads_.empty()) loads_[ferry::host()] = 0;
  if (was_running && ++lost.deaths == 2) {
    return complete(lost, std::string("two targets have died on it. Run it again alone. The second: ") + loss.what());
  }
  waiting_.push_front(std::move(lost));
}

void dispatcher::complete(const call& ended, const std::string& failure) {
  batch& owner = *ended.owner;
  if (owner.failure.empty()) owner.failure = failure;
  if (--owner.calls_left == 0) owner.waiter.resume();
}

void dispatcher::cancel_all() noexcept {
  for (const ferry::future<void>& answer : answers_) answer.cancel();
  for (ferry::future<void>& answer : answers_) {
    try {
      answer.get();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the run has failed already.
    }
  }
  answers_.clear();
  sent_.clear();
  waiting_.clear();
}

}  // namespace md
