#include "runtime/wait_watch.hpp"

#include "base/text.hpp"
#include "runtime/progress_engine.hpp"

#include <unistd.h>

namespace ferry::detail {
namespace {

std::string describe_caller(engine& runtime) {
  if (this_thread_context().running_fiber == nullptr) return concat("thread ", gettid());
  return describe_job(runtime.own_jobs().running_job());
}

}  // namespace

std::string describe_job(const job* which) {
  const auto* call = dynamic_cast<const call_job*>(which);
  if (call == nullptr) return "a task or a continuation";
  return concat("the call of ", display_name(call->callable->identity), " from target ", call->source);
}

void append_lines(std::string& text, const std::vector<std::string>& lines) {
  constexpr std::size_t max_lines = 8;
  for (std::size_t i = 0; i < std::min(lines.size(), max_lines); ++i) text += concat("\n  ", lines[i]);
  if (lines.size() > max_lines) text += concat("\n  and ", lines.size() - max_lines, " more");
}

wait_watch::scope::scope(engine& runtime) : watch_(runtime.waits) {
  if (!watch_.is_on()) return;
  noted_ = watch_.waiters_.insert(watch_.waiters_.end(), {describe_caller(runtime), now(), watch_.threshold_});
}

wait_watch::scope::~scope() {
  if (watch_.is_on()) watch_.waiters_.erase(noted_);
}

std::string wait_watch::make_report(engine& runtime) {
  std::vector<std::string> overdue;
  for (waiter& each : waiters_) {
    const duration waited = now() - each.since;
    if (waited < each.next_report) continue;
    each.next_report = 2 * waited;
    overdue.push_back(concat(each.who, " has waited ", waited / 1s, ".", waited % 1s / 100ms, " s"));
  }
  if (overdue.empty()) return {};
  std::vector<std::string> pending;
  runtime.for_each_outbox([&pending](const outbox& calls) {
    for (std::string& line : calls.describe_pending()) pending.push_back(std::move(line));
  });
  for (const upper_layer* layer : runtime.started_layers()) {
    for (std::string& line : layer->describe_pending()) pending.push_back(std::move(line));
  }
  if (!runtime.copies.idle()) pending.emplace_back("for copies");
  const int rank = runtime.peers.own_rank();
  std::string text = concat("on target ", rank, " (", runtime.peers.info(rank).host_name, ", process ", getpid(), "):");
  append_lines(text, overdue);
  append_lines(text, pending);
  return text;
}

}  // namespace ferry::detail
