#include "runtime/trace/timeline.hpp"

#include "base/file_replacement.hpp"
#include "base/text.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <tuple>
#include <utility>

namespace ferry::detail {
namespace {

using event_sort = trace_event::sort;

std::string json_string(std::string_view text) {
  std::string quoted = "\"";
  for (const char each : as_valid_utf8(text)) {
    if (each == '"' || each == '\\') quoted += '\\';
    if (static_cast<unsigned char>(each) >= ' ') {
      quoted += each;
    } else {
      quoted += concat("\\u00", each / 16, std::string(1, "0123456789abcdef"[each % 16]));
    }
  }
  return quoted + '"';
}

/// Microseconds, which is the format's unit, with every nanosecond.
std::string as_microseconds(std::int64_t nanoseconds) {
  nanoseconds = std::max<std::int64_t>(nanoseconds, 0);
  return concat(nanoseconds / 1000, ".", std::to_string(1000 + nanoseconds % 1000).substr(1));
}

template <class Visitor>
void for_each_event(const timeline& whole, Visitor visit) {
  for (const traced_process& process : whole.processes) {
    for (const std::vector<trace_event>& chunk : process.log.chunks) {
      for (const trace_event& event : chunk) visit(process, event);
    }
  }
}

/// Slices that overlap cannot share a track, so each takes the first lane of its target that is free.
class lane_table {
 public:
  /// For slices in the order in which they begin.
  std::size_t lane_for(const trace_event& event) {
    std::vector<std::int64_t>& ends = ends_[event.where];
    std::size_t lane = 0;
    while (lane < ends.size() && ends[lane] > event.begin) ++lane;
    ends.resize(std::max(ends.size(), lane + 1));
    ends[lane] = event.end;
    return lane;
  }

 private:
  std::map<int, std::vector<std::int64_t>> ends_;  ///< By target and lane.
};

std::string details_of(const loop_figures& loop) {
  return concat(R"(,"kernel":)", as_microseconds(loop.kernel), R"(,"waiting":)", as_microseconds(loop.waiting),
                R"(,"bytes_received":)", loop.bytes_received, R"(,"bytes_used":)", loop.bytes_used,
                loop.is_checked ? R"(,"checked":true)" : "", loop.is_scattered ? R"(,"scattered":true)" : "");
}

class timeline_writer {
 public:
  timeline_writer(const timeline& whole, std::FILE* file) : whole_(whole), file_(file) {}

  void write() {
    write_head();
    for (const int target : whole_.targets) track_for(target, event_sort::call, 0);
    for_each_event(whole_, [this](const traced_process& process, const trace_event& event) { note(process, event); });
    give_loops_lanes();
    for_each_event(whole_, [this](const traced_process& process, const trace_event& event) {
      if (!event.is_transfer() && event.kind != event_sort::dependency) write_work(process, event);
    });
    write_transfers();
    std::fputs("\n]}\n", file_);
  }

 private:
  struct track {
    int process;
    int thread;
  };

  /// Where an arrow starts or ends.
  struct anchor {
    track on;
    std::int64_t time;
  };

  /// Of a task, or of a run of a loop on all its targets.
  struct task_marks {
    /// The slice that a transfer to that target is for, or null.
    [[nodiscard]] const trace_event* served_by(int destination) const {
      if (parts.empty()) return first;
      const auto part = std::ranges::find(parts, destination, &trace_event::where);
      return part != parts.end() ? *part : nullptr;
    }

    const trace_event* first = nullptr;
    const trace_event* last = nullptr;
    std::vector<const trace_event*> parts;  ///< Of a loop.
    std::vector<std::uint64_t> after;
  };

  void write_head() {
    std::uint64_t dropped = 0;
    for (const traced_process& process : whole_.processes) dropped += process.log.events_dropped;
    std::string lost;
    for (const int rank : whole_.lost_ranks) lost += concat(lost.empty() ? "" : ",", rank);
    const std::string head =
        concat(R"({"otherData":{"format":"ferry-trace","version":)", trace_version, R"(,"events_dropped":)", dropped,
               R"(,"lost_processes":[)", lost, R"(]},"displayTimeUnit":"ns","traceEvents":[)");
    std::fputs(head.c_str(), file_);
    for (const traced_process& process : whole_.processes) {
      put(R"("ph":"M","name":"process_name","pid":)", process.rank, R"(,"args":{"name":)", json_string(process.name),
          "}");
    }
  }

  template <class... Parts>
  void put(const Parts&... parts) {
    const std::string line = concat(std::exchange(separator_, ",\n{"), parts..., "}");
    std::fwrite(line.data(), 1, line.size(), file_);
  }

  static std::string place_of(track on, std::int64_t time) {
    return concat(R"("pid":)", on.process, R"(,"tid":)", on.thread, R"(,"ts":)", as_microseconds(time));
  }

  track track_for(int target, event_sort kind, std::size_t lane) {
    if (kind == event_sort::task) kind = event_sort::call;
    const auto [found, is_new] = tracks_.try_emplace({target, kind, lane});
    if (!is_new) return found->second;
    // Perfetto takes a thread with a process's number for that process's main thread.
    found->second = {whole_.process_of_target(target), static_cast<int>(whole_.processes.size() + tracks_.size())};
    std::string name = whole_.name_of_target(target);
    if (kind == event_sort::launch) name += ": launches";
    if (kind == event_sort::kernel) name += ": kernels";
    if (kind == event_sort::loop) name += ": loops";
    if (kind == event_sort::transfer) name += ": transfers in";
    const std::string of_target = kind == event_sort::call ? concat(R"(,"target":)", target) : "";
    put(R"("ph":"M","name":"thread_name",)", place_of(found->second, 0), R"(,"args":{"name":)", json_string(name),
        of_target, "}");
    return found->second;
  }

  /// Of any slice but a transfer.
  track track_of(const trace_event& event) {
    return track_for(event.where, event.kind, event.kind == event_sort::loop ? lane_of_loop_.at(&event) : 0);
  }

  void note(const traced_process& process, const trace_event& event) {
    if (event.is_transfer()) transfers_.emplace_back(&event, &process);
    if (event.kind == event_sort::dependency) tasks_[event.task].after.push_back(event.amount);
    if (event.kind != event_sort::task && event.kind != event_sort::loop) return;
    task_marks& marks = tasks_[event.task];
    if (marks.first == nullptr || event.begin < marks.first->begin) marks.first = &event;
    if (marks.last == nullptr || event.end >= marks.last->end) marks.last = &event;
    if (event.kind == event_sort::loop) marks.parts.push_back(&event);
  }

  /// A target may start a loop while its part of another still waits.
  void give_loops_lanes() {
    std::vector<const trace_event*> parts;
    for (const auto& [task, marks] : tasks_) parts.insert(parts.end(), marks.parts.begin(), marks.parts.end());
    std::ranges::sort(parts, {}, &trace_event::begin);
    lane_table lanes;
    for (const trace_event* part : parts) lane_of_loop_.emplace(part, lanes.lane_for(*part));
  }

  void write_slice(const traced_process& process, const trace_event& event, track on, const std::string& details) {
    constexpr std::array categories{"call", "task", "launch", "transfer", "dependency", "transfer", "kernel", "loop"};
    const char* const category = categories.at(static_cast<std::size_t>(event.kind));
    const std::vector<std::string>& names = process.log.names;
    const auto [name, is_new] = quoted_names_.try_emplace(event.name < names.size() ? names[event.name] : "");
    if (is_new) name->second = json_string(name->first);
    put(R"("ph":"X","cat":")", category, R"(","name":)", name->second, ",", place_of(on, event.begin), R"(,"dur":)",
        as_microseconds(event.end - event.begin), R"(,"args":{)", details, "}");
  }

  void write_work(const traced_process& process, const trace_event& event) {
    track_for(event.where, event_sort::call, 0);  // It names the target, which may have run nothing but loops.
    const track on = track_of(event);
    std::string details = concat(R"("target":)", event.where);
    if (event.kind != event_sort::kernel) details += concat(R"(,"caller":)", event.from);
    if (event.kind == event_sort::loop) {
      details += details_of(process.log.loops.at(event.amount));
    } else if (event.kind != event_sort::task) {
      return write_slice(process, event, on, details);
    }
    details += concat(R"(,"task":)", event.task);
    const task_marks& marks = tasks_.at(event.task);
    if (marks.first != &event) return write_slice(process, event, on, details);
    std::string after;
    for (const std::uint64_t earlier : marks.after) after += concat(after.empty() ? "" : ",", earlier);
    write_slice(process, event, on, concat(details, R"(,"after":[)", after, "]"));
    for (const std::uint64_t earlier : marks.after) {
      const auto found = tasks_.find(earlier);
      if (found == tasks_.end() || found->second.last == nullptr) continue;
      const trace_event& end = *found->second.last;
      write_arrow(near_end_of(end, track_of(end)), event);
    }
  }

  void write_transfers() {
    std::sort(transfers_.begin(), transfers_.end(),
              [](const auto& one, const auto& other) { return one.first->begin < other.first->begin; });
    lane_table lanes;
    for (const auto& [event, process] : transfers_) {
      track_for(event->from, event_sort::call, 0);
      track_for(event->where, event_sort::call, 0);
      const track on = track_for(event->where, event_sort::transfer, lanes.lane_for(*event));
      const auto served = tasks_.find(event->task);
      const trace_event* const task = served != tasks_.end() ? served->second.served_by(event->where) : nullptr;
      const std::string for_task = task != nullptr ? concat(R"(,"for_target":)", task->where) : "";
      const char* const blocking = event->kind == event_sort::blocking_transfer ? R"(,"blocking":true)" : "";
      write_slice(*process, *event, on,
                  concat(R"("from":)", event->from, R"(,"to":)", event->where, R"(,"bytes":)", event->amount, for_task,
                         blocking));
      if (task != nullptr) write_arrow(near_end_of(*event, on), *task);
    }
  }

  static anchor near_end_of(const trace_event& event, track on) { return {on, std::max(event.begin, event.end - 1)}; }

  /// An arrow must not point back in time, as it could with clocks that are a little apart.
  void write_arrow(anchor from, const trace_event& task) {
    const anchor to{track_of(task), std::max(task.begin, std::min(from.time, task.end - 1))};
    if (to.time < from.time) return;
    const std::string common = concat(R"("cat":"dependency","name":"dependency","id":)", ++arrows_, ",");
    put(R"("ph":"s",)", common, place_of(from.on, from.time));
    put(R"("ph":"f","bp":"e",)", common, place_of(to.on, to.time));
  }

  const timeline& whole_;
  std::FILE* file_;
  const char* separator_ = "\n{";
  std::map<std::tuple<int, event_sort, std::size_t>, track> tracks_;
  std::unordered_map<std::uint64_t, task_marks> tasks_;
  std::unordered_map<const trace_event*, std::size_t> lane_of_loop_;
  std::unordered_map<std::string, std::string> quoted_names_;  ///< Quoting is too slow to do for each event.
  std::vector<std::pair<const trace_event*, const traced_process*>> transfers_;
  std::uint64_t arrows_ = 0;
};

error cannot_write_trace(const std::string& path, int error_number) {
  return make_error("cannot write the trace to ", path, ": ", describe_errno(error_number),
                    ". Set FERRY_TRACE to another file");
}

}  // namespace

void check_trace_path(const std::string& path) {
  if (const int failure = check_can_replace(path)) throw cannot_write_trace(path, failure);
}

void write_trace_file(const timeline& whole, const std::string& path) {
  const int failure = replace_file(path, [&whole](std::FILE* file) { timeline_writer(whole, file).write(); });
  if (failure != 0) throw cannot_write_trace(path, failure);
}

}  // namespace ferry::detail
