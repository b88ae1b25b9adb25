#include "runtime/trace/recorder.hpp"

#include "base/thread_context.hpp"

#include <mutex>
#include <utility>

namespace ferry::detail {

bool trace_recorder::is_full() {
  const std::lock_guard lock(lock_);
  return count_ == max_events;
}

std::uint32_t trace_recorder::number_for(std::string_view name) {
  const std::lock_guard lock(lock_);
  if (count_ == max_events) return 0;
  const auto [found, is_new] = numbers_.try_emplace(std::string(name), static_cast<std::uint32_t>(numbers_.size()));
  if (is_new) log_.names.emplace_back(name);
  return found->second;
}

bool trace_recorder::append(const trace_event& event) {
  if (count_ == max_events) {
    ++log_.events_dropped;
    return false;
  }
  if (count_++ % chunk_size == 0) log_.chunks.emplace_back().reserve(chunk_size);
  log_.chunks.back().push_back(event);
  return true;
}

void trace_recorder::add(const trace_event& event) {
  const std::lock_guard lock(lock_);
  append(event);
}

void trace_recorder::add(trace_event loop, const loop_figures& figures) {
  const std::lock_guard lock(lock_);
  loop.amount = log_.loops.size();
  if (append(loop)) log_.loops.push_back(figures);
}

trace_log trace_recorder::take() {
  const std::lock_guard lock(lock_);
  is_on_ = false;
  count_ = max_events;
  return std::exchange(log_, {});
}

trace_slice* trace_slice::current() noexcept { return static_cast<trace_slice*>(this_thread_context().traced_slice); }

void trace_slice::pause() noexcept {
  this_thread_context().traced_slice = nullptr;
  event_.end = trace_time();
  recorder_.add(event_);
}

void trace_slice::resume() noexcept {
  this_thread_context().traced_slice = this;
  event_.begin = trace_time();
}

std::string short_name(std::string_view display_name) {
  constexpr std::string_view by_name = "ferry::fn<";
  if (display_name.starts_with(by_name)) {
    display_name = display_name.substr(by_name.size(), display_name.size() - by_name.size() - 1);
  }
  constexpr std::string_view anonymous = "(anonymous namespace)::";
  std::string name;
  int depth = 0;
  for (std::size_t i = 0; i < display_name.size(); ++i) {
    const char next = display_name[i];
    if (display_name.substr(i).starts_with(anonymous)) {
      i += anonymous.size() - 1;
    } else if (next == '(' || next == ')') {
      depth += next == '(' ? 1 : -1;
    } else if (depth == 0) {
      name += next;
    }
  }
  return name.empty() ? std::string(display_name) : name;
}

}  // namespace ferry::detail
