#include "timing.hpp"

#include "symbols.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

namespace advisor {
namespace {

using frames_by_binary = std::map<std::string, frame_table>;

/// The outermost call comes first. The frames are filled in once all addresses are known.
using call_stack = std::vector<const std::vector<code_frame>*>;

/// The kernel books system time by whole ticks, which is too coarse for a total. The thread's own clock is exact.
double weight_of_system_time(const process_records& process,
                             const std::vector<process_records::record<sample_record>>& samples) {
  cpu_time sampled;
  for (const auto& [sample, addresses] : samples)
    (sample.is_system != 0 ? sampled.system : sampled.user) += sample.seconds;
  return std::clamp(ratio(process.header().thread_seconds - sampled.user, sampled.system), 0.5, 1.5);
}

void add_stacks(const process_records& process, frames_by_binary& frames, std::map<call_stack, cpu_time>& stacks) {
  const auto binaries = process.all<binary_record>(record_kind::binary);
  const auto samples = process.all<sample_record>(record_kind::sample);
  const double system_weight = weight_of_system_time(process, samples);
  for (const auto& [sample, addresses] : samples) {
    call_stack stack;
    for (const std::uint64_t address : as_array_of<std::uint64_t>(addresses)) {
      const auto binary = std::ranges::find_if(
          binaries, [address](const auto& each) { return each.head.begin <= address && address < each.head.end; });
      if (binary != binaries.end()) stack.push_back(&frames[std::string(binary->text())][address - binary->head.bias]);
    }
    std::ranges::reverse(stack);
    stacks[stack] += sample.is_system != 0 ? cpu_time{0, sample.seconds * system_weight} : cpu_time{sample.seconds, 0};
  }
}

class sample_attributor {
 public:
  explicit sample_attributor(program& whole) : whole_(whole) {
    for (loop_id id = 0; id < whole.loops.size(); ++id) by_symbol_[whole.loops[id].symbol].push_back(id);
    const auto outer_first = [&whole](loop_id id) {
      return std::tuple(whole.loops[id].start, whole.loops[id].ordinal);
    };
    for (auto& [symbol, loops] : by_symbol_) std::ranges::sort(loops, {}, outer_first);
  }

  void add(const call_stack& stack, const cpu_time& time) {
    nest_.clear();
    node_ = 0;
    whole_.nests.front().time += time;
    const code_frame* caller = nullptr;
    for (const std::vector<code_frame>* const frames : stack) {
      for (const code_frame& frame : *frames) add_frame(frame, std::exchange(caller, &frame), time);
    }
    if (nest_.empty()) whole_.outside_loops[nearest_own_line(stack)] += time.total();
  }

 private:
  static source_line nearest_own_line(const call_stack& stack) {
    source_line nearest;
    for (const std::vector<code_frame>* const frames : stack) {
      for (const code_frame& frame : *frames) {
        if (!frame.file.starts_with("/usr/") && frame.at.line != 0) nearest = {frame.file, frame.at.line};
      }
    }
    return nearest;
  }

  /// A standard algorithm's extent is the one place of its call.
  static bool holds(const program_loop& loop, const code_frame& frame) {
    const bool is_after_start = frame.at >= loop.start || (frame.at.column == 0 && frame.at.line == loop.start.line);
    return is_after_start && frame.at <= loop.end && frame.file == loop.place.file;
  }

  void add_frame(const code_frame& frame, const code_frame* caller, const cpu_time& time) {
    const auto loops = by_symbol_.find(frame.symbol);
    if (loops == by_symbol_.end()) return;
    for (const loop_id id : loops->second) {
      program_loop& loop = whole_.loops[id];
      if (!holds(loop, frame) || !nest_.insert(id).second) continue;  // A recursion counts once.
      loop.time += time;
      if (caller != nullptr) loop.callers[{caller->file, caller->at.line}] += time.total();
      descend_to(id);
      whole_.nests[node_].time += time;
    }
  }

  void descend_to(loop_id id) {
    if (node_ != 0) whole_.loops[whole_.nests[node_].loop].inner.insert(id);
    const auto [inner, is_new] = whole_.nests[node_].inner.try_emplace(id, whole_.nests.size());
    node_ = inner->second;
    if (is_new) whole_.nests.push_back({id});
  }

  program& whole_;
  std::map<std::string, std::vector<loop_id>> by_symbol_;
  std::set<loop_id> nest_;
  std::size_t node_ = 0;
};

}  // namespace

std::set<std::string> add_times(program& whole, const std::vector<std::filesystem::path>& record_files) {
  frames_by_binary frames;
  std::map<call_stack, cpu_time> stacks;
  for (const std::filesystem::path& path : record_files) add_stacks(process_records(path), frames, stacks);
  std::set<std::string> stripped;
  for (auto& [binary, table] : frames) {
    if (!find_frames(binary, table)) stripped.insert(binary);
  }
  sample_attributor keeper(whole);
  for (const auto& [stack, time] : stacks) keeper.add(stack, time);
  return stripped;
}

}  // namespace advisor
