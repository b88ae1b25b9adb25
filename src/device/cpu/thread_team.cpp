#include "device/cpu/thread_team.hpp"

#include "base/background_thread.hpp"
#include "base/backoff.hpp"

#include <exception>

namespace ferry::detail {

thread_team::thread_team(const char* name, std::size_t size, std::size_t least_stack)
    : name_(name), least_stack_(least_stack), slots_(size - 1) {}

thread_team::~thread_team() {
  for (slot& each : slots_) {
    each.status = state::stopped;
    each.offers.ring();
  }
  for (slot& each : slots_) {
    if (each.thread.joinable()) each.thread.join();
  }
}

[[gnu::flatten]] void thread_team::run_task(std::size_t parts, task body, const void* context) noexcept {
  offer(1, parts, body, context);
  body(context, 0);
  finish(parts);
}

void thread_team::offer(std::size_t first, std::size_t end, task body, const void* context) noexcept {
  for (std::size_t part = first; part < end; ++part) {
    slot& member = slots_[part - 1];
    member.body = body;
    member.context = context;
    fegetmode(&member.modes);
    // One barrier before the bells serves all.
    member.status.store(state::offered, part + 1 == end ? std::memory_order_seq_cst : std::memory_order_release);
  }
  for (std::size_t part = first; part < end; ++part) {
    slot& member = slots_[part - 1];
    if (!member.was_started) [[unlikely]] {
      start(part);
    }
    member.offers.ring();
  }
}

void thread_team::finish(std::size_t end) noexcept {
  for (std::size_t part = 1; part < end; ++part) {
    slot& member = slots_[part - 1];
    state seen = member.status.load(std::memory_order_relaxed);
    if (seen == state::offered && member.status.compare_exchange_strong(seen, state::idle)) {
      member.body(member.context, part);
    }
  }
  for (std::size_t part = 1; part < end; ++part) {
    spin_then_sleep(finishes_, [this, part] { return is_free(part); });
  }
}

bool thread_team::await_members(std::size_t first, std::size_t end) noexcept {
  bool have_all_started = true;
  for (std::size_t part = first; part < end; ++part) {
    if (!slots_[part - 1].thread.joinable()) {
      slots_[part - 1].status = state::idle;
      have_all_started = false;
    }
    spin_then_sleep(finishes_, [this, part] { return is_free(part); });
  }
  return have_all_started;
}

[[gnu::noinline]] void thread_team::start(std::size_t part) noexcept {
  slot& member = slots_[part - 1];
  member.was_started = true;
  try {
    member.thread = start_background_thread(name_, [this, part] { serve(part); }, least_stack_);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the caller takes over the empty slot.
  }
}

void thread_team::serve(std::size_t part) noexcept {
  slot& own = slots_[part - 1];
  while (true) {
    state seen = state::idle;
    spin_then_sleep(own.offers, [&] { return (seen = own.status) != state::idle; });
    if (seen == state::stopped) return;
    if (!own.status.compare_exchange_strong(seen, state::taken)) continue;
    fesetmode(&own.modes);
    own.body(own.context, part);
    own.status = state::idle;
    finishes_.ring();
  }
}

}  // namespace ferry::detail
