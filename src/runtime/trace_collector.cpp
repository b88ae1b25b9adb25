#include "runtime/trace_collector.hpp"

#include "base/text.hpp"

#include <filesystem>
#include <map>

namespace ferry::detail {

trace_collector::trace_collector(messenger& messages, trace_recorder& recorder, const std::string& path)
    : messages_(messages),
      recorder_(recorder),
      path_(std::filesystem::absolute(path)),
      origin_(trace_time()),
      clocks_at_start_(compare_clocks()) {}

template <class Answer, class Message>
Answer trace_collector::ask(int rank, const Message& message) {
  request reply;
  {
    const runtime_guard lock(runtime_lock);
    messages_.ask(rank, message, reply);
  }
  reply.collect();
  return read_reply<Answer>(reply);
}

/// The processes of a node share a clock. Each is asked all the same, since that starts its recording.
std::vector<trace_collector::clock_pair> trace_collector::compare_clocks() {
  const process_table& peers = messages_.peers;
  const std::int64_t present = trace_time();
  std::map<int, clock_pair> of_node{{peers.node_of(process_table::host_rank), {present, present}}};
  std::vector<clock_pair> of_process(index(peers.size()), {present, present});
  for (int rank = process_table::host_rank + 1; rank < peers.size(); ++rank) {
    try {
      ask<std::int64_t>(rank, read_trace_clock{});
      if (!of_node.contains(peers.node_of(rank))) of_node.emplace(peers.node_of(rank), compare_clock_of(rank));
      of_process[index(rank)] = of_node.at(peers.node_of(rank));
    } catch (const target_lost&) {  // NOLINT(bugprone-empty-catch): it has no events to place.
    }
  }
  return of_process;
}

/// Its reading was taken within our round trip, so the quickest of several bounds it best.
trace_collector::clock_pair trace_collector::compare_clock_of(int rank) {
  constexpr int tries = 8;
  clock_pair best{};
  std::int64_t quickest = std::numeric_limits<std::int64_t>::max();
  for (int i = 0; i < tries; ++i) {
    const std::int64_t asked = trace_time();
    const auto theirs = ask<std::int64_t>(rank, read_trace_clock{});
    const std::int64_t answered = trace_time();
    if (answered - asked >= quickest) continue;
    quickest = answered - asked;
    const bool may_be_our_clock = asked <= theirs && theirs <= answered;
    best = {theirs, may_be_our_clock ? theirs : asked + quickest / 2};
  }
  return best;
}

std::optional<trace_log> trace_collector::fetch_log(int rank) {
  if (rank == process_table::host_rank) return recorder_.take();
  try {
    return ask<trace_log>(rank, collect_trace{});
  } catch (const target_lost&) {
    return std::nullopt;
  }
}

timeline trace_collector::gather() {
  const process_table& peers = messages_.peers;
  const std::vector<clock_pair> clocks_at_end = compare_clocks();
  timeline whole;
  for (int rank = 0; rank < peers.size(); ++rank) {
    std::optional<trace_log> log = fetch_log(rank);
    if (!log) whole.lost_ranks.push_back(rank);
    if (log && peers.is_target(rank)) whole.targets.push_back(rank);
    const std::string name = concat(peers.info(rank).host_name, ": process");  // Perfetto appends the rank.
    traced_process& process =
        whole.processes.emplace_back(traced_process{rank, name, std::move(log).value_or(trace_log{})});

    // Clocks drift, so the offset is taken to change evenly from the start to the end.
    const clock_pair start = clocks_at_start_[index(rank)];
    const clock_pair end = clocks_at_end[index(rank)];
    const double drift = static_cast<double>((end.ours - end.theirs) - (start.ours - start.theirs)) /
                         static_cast<double>(std::max<std::int64_t>(end.theirs - start.theirs, 1));
    const auto on_our_clock = [&](std::int64_t theirs) {
      const std::int64_t elapsed = theirs - start.theirs;
      return start.ours - origin_ + elapsed + static_cast<std::int64_t>(drift * static_cast<double>(elapsed));
    };
    for (std::vector<trace_event>& chunk : process.log.chunks) {
      for (trace_event& event : chunk) {
        event.begin = on_our_clock(event.begin);
        event.end = on_our_clock(event.end);
      }
    }
  }
  whole.process_of_target = [&peers](int id) { return peers.rank_of(peers.target_with_id(id)); };
  whole.name_of_target = [&peers](int id) {
    const bool is_target = id != process_table::host_rank || peers.is_target(id);
    return is_target ? concat("target ", id, " (", name_of(peers.target_with_id(id).kind()), ")") : "host";
  };
  return whole;
}

void trace_collector::finish() {
  try {
    const timeline whole = gather();
    write_trace_file(whole, path_);
    for (const traced_process& process : whole.processes) {
      if (process.log.events_dropped == 0) continue;
      report(concat("the trace lacks the last ", process.log.events_dropped, " events of process ", process.rank,
                    ": each keeps ", trace_recorder::max_events, ". Trace a shorter run"));
    }
  } catch (...) {
    const std::string what = describe_exception(std::current_exception());
    report(what.substr(what.starts_with("ferry: ") ? std::strlen("ferry: ") : 0));
  }
}

}  // namespace ferry::detail
