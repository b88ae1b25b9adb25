#include "commands.hpp"
#include "trace_file.hpp"
#include "units.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace command {
namespace {

using intervals = std::vector<interval>;

/// Ascending, and with no overlap.
intervals union_of(intervals parts) {
  std::sort(parts.begin(), parts.end(), [](interval one, interval other) { return one.begin < other.begin; });
  intervals joined;
  for (const interval& each : parts) {
    if (joined.empty() || each.begin > joined.back().end) joined.push_back(each);
    joined.back().end = std::max(joined.back().end, each.end);
  }
  return joined;
}

double length_of(const intervals& disjoint) {
  double total = 0;
  for (const interval& each : disjoint) total += each.end - each.begin;
  return total;
}

double overlap_of(const intervals& one, const intervals& other) {
  intervals both = one;
  both.insert(both.end(), other.begin(), other.end());
  return std::max(length_of(one) + length_of(other) - length_of(union_of(std::move(both))), 0.0);
}

std::string as_share(double part, double whole) { return fmt::format("{:.0f}%", whole > 0 ? 100 * part / whole : 0); }

void print_targets(const trace& whole, double span) {
  std::map<int, std::uint64_t> bytes_in;
  std::map<int, std::uint64_t> bytes_out;
  for (const traced_transfer& each : whole.transfers) {
    bytes_in[each.to] += each.bytes;
    bytes_out[each.from] += each.bytes;
  }
  constexpr const char* row = "{:<22}  {:>9}  {:>11}  {:>8}  {:>8}  {:>9}  {:>9}{}\n";
  const auto of_loops = [&whole](const std::string& waiting, const std::string& bytes) {
    return whole.loops.empty() ? "" : fmt::format("  {:>12}  {:>10}", waiting, bytes);
  };
  fmt::print(row, "Target", "Busy", "Utilisation", "Tasks", "Calls", "Bytes in", "Bytes out",
             of_loops("Loop waiting", "Loop bytes"));
  for (const auto& [id, target] : whole.targets) {
    const double busy = length_of(union_of(target.busy));
    fmt::print(row, as_text(target.name), as_time(busy), as_share(busy, span), target.tasks, target.call_slices,
               as_size(bytes_in[id]), as_size(bytes_out[id]),
               of_loops(as_time(target.waiting_in_loops), as_size(target.bytes_received_in_loops)));
  }
}

/// A transfer is hidden while the target that needs it computes. For one to a process that only waits, as the host
/// does, that is its source. One that holds up a call or a task is never hidden.
void print_transfers(const trace& whole) {
  const char* const title = whole.loops.empty() ? "Transfers" : "Transfers outside loops";
  if (whole.transfers.empty()) return fmt::print("\n{}: none\n", title);
  const auto works = [&whole](int id) { return whole.targets.contains(id) && !whole.targets.at(id).busy.empty(); };
  std::uint64_t bytes = 0;
  std::map<int, intervals> by_target;
  std::map<int, intervals> in_background;
  for (const traced_transfer& each : whole.transfers) {
    bytes += each.bytes;
    const int id = works(each.for_target) ? each.for_target : each.from;
    by_target[id].push_back(each.time);
    if (!each.is_blocking) in_background[id].push_back(each.time);
  }
  double seconds = 0;
  double hidden = 0;
  for (const auto& [id, times] : by_target) {
    seconds += length_of(union_of(times));
    if (works(id)) hidden += overlap_of(union_of(in_background[id]), union_of(whole.targets.at(id).busy));
  }
  fmt::print("\n{}: {} moved {} in {} of the targets' time; {} hidden behind compute\n", title, whole.transfers.size(),
             as_size(bytes), as_time(seconds), as_share(hidden, seconds));
}

void print_kernels(const trace& whole) {
  if (whole.kernels.empty()) return;
  std::vector<std::pair<std::string, traced_kernel>> kernels(whole.kernels.begin(), whole.kernels.end());
  std::stable_sort(kernels.begin(), kernels.end(),
                   [](const auto& one, const auto& other) { return one.second.seconds > other.second.seconds; });
  constexpr const char* row = "{:>9}  {:>9}  {:>9}  {}\n";
  fmt::print("\n");
  fmt::print(row, "Time", "Count", "Each", "Kernel");
  for (const auto& [name, kernel] : kernels) {
    const double each = kernel.seconds / static_cast<double>(kernel.runs);
    fmt::print(row, as_time(kernel.seconds), kernel.runs, as_time(each), as_text(name));
  }
}

void print_loops(const trace& whole) {
  if (whole.loops.empty()) return;
  std::vector<std::pair<std::string, traced_loop>> loops(whole.loops.begin(), whole.loops.end());
  const auto seconds_of = [](const traced_loop& loop) { return loop.kernel_seconds + loop.waiting_seconds; };
  std::stable_sort(loops.begin(), loops.end(), [&](const auto& one, const auto& other) {
    return seconds_of(one.second) > seconds_of(other.second);
  });
  constexpr const char* row = "{:>9}  {:>7}  {:>9}  {:>9}  {:>9}  {:>7}  {}\n";
  fmt::print("\n");
  fmt::print(row, "Runs", "Targets", "Kernel", "Waiting", "Moved", "Checked", "Loop");
  for (const auto& [name, loop] : loops) {
    fmt::print(row, loop.runs.size(), loop.targets.size(), as_time(loop.kernel_seconds), as_time(loop.waiting_seconds),
               as_size(loop.bytes_received), loop.checked_runs.size(), as_text(name));
  }
  std::string scattered;
  for (const auto& [name, loop] : loops) {
    if (loop.scattered_runs.empty()) continue;
    scattered += fmt::format("  {}, in {} of {} runs\n", as_text(name), loop.scattered_runs.size(), loop.runs.size());
  }
  if (scattered.empty()) return;
  fmt::print(
      "\nThe order of the mesh is what costs: the targets share much of what they reach through index arrays in\n{}"
      "Renumber the mesh so that neighbours get close numbers, as with reverse Cuthill-McKee or a space-filling "
      "curve\n",
      scattered);
}

/// The chain of dependent tasks that took longest, the last first. A task's number is above those that it follows.
std::vector<const traced_task*> critical_path_of(const trace& whole) {
  struct chain {
    double seconds = 0;
    std::uint64_t previous = 0;
  };
  std::map<std::uint64_t, chain> ending_at;
  for (const auto& [number, task] : whole.tasks) ending_at[number] = {};
  std::uint64_t last = ending_at.begin()->first;
  for (auto& [number, longest] : ending_at) {
    for (const std::uint64_t earlier : whole.tasks.at(number).after) {
      const auto found = ending_at.find(earlier);
      if (earlier < number && found != ending_at.end() && found->second.seconds >= longest.seconds) {
        longest = {found->second.seconds, earlier};
      }
    }
    longest.seconds += whole.tasks.at(number).seconds;
    if (longest.seconds > ending_at.at(last).seconds) last = number;
  }
  std::vector<const traced_task*> path;
  for (; last != 0; last = ending_at.at(last).previous) path.push_back(&whole.tasks.at(last));
  return path;
}

/// Empty if there are loops, which more targets would cut finer.
std::string describe_parallelism(const trace& whole, double critical_seconds) {
  if (!whole.loops.empty()) return "";
  double all_seconds = 0;
  for (const auto& [number, task] : whole.tasks) all_seconds += task.seconds;
  return fmt::format(". At most {:.1f} targets could be kept busy",
                     critical_seconds > 0 ? all_seconds / critical_seconds : 1);
}

void print_critical_path(const trace& whole, double span) {
  if (whole.tasks.empty()) return;
  struct share {
    std::string name;
    std::size_t tasks = 0;
    double seconds = 0;
  };
  const std::vector<const traced_task*> path = critical_path_of(whole);
  std::map<std::string, share> by_name;
  double seconds = 0;
  for (const traced_task* task : path) {
    share& of_name = by_name.try_emplace(task->name, share{task->name}).first->second;
    ++of_name.tasks;
    of_name.seconds += task->seconds;
    seconds += task->seconds;
  }
  fmt::print("\nCritical path: {} of {} {}, {}, {} of the span{}\n", path.size(), whole.tasks.size(),
             whole.loops.empty() ? "tasks" : "tasks and loops", as_time(seconds), as_share(seconds, span),
             describe_parallelism(whole, seconds));

  constexpr std::size_t most_names = 10;
  std::vector<share> shares;
  shares.reserve(by_name.size());
  for (const auto& [name, each] : by_name) shares.push_back(each);
  std::stable_sort(shares.begin(), shares.end(),
                   [](const share& one, const share& other) { return one.seconds > other.seconds; });
  for (std::size_t i = 0; i < std::min(shares.size(), most_names); ++i) {
    fmt::print("  {:>9}  {:>6} x {}\n", as_time(shares[i].seconds), shares[i].tasks, as_text(shares[i].name));
  }
  if (shares.size() > most_names) fmt::print("  and {} more names\n", shares.size() - most_names);
}

}  // namespace

void summarise_trace(const std::string& path) {
  const trace whole = read_trace(path);
  const double span = whole.span ? whole.span->end - whole.span->begin : 0;
  fmt::print("Span from the first event to the last: {}\n", as_time(span));
  if (whole.events_dropped != 0) fmt::print("Incomplete: the last {} events were not kept\n", whole.events_dropped);
  for (const int process : whole.lost_processes) fmt::print("Incomplete: process {} died with its events\n", process);
  fmt::print("\n");
  print_targets(whole, span);
  print_loops(whole);
  print_kernels(whole);
  print_transfers(whole);
  print_critical_path(whole, span);
}

}  // namespace command
