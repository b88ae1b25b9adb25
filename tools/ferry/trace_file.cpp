#include "trace_file.hpp"

#include <ferry/error.hpp>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <filesystem>
#include <fstream>
#include <stdexcept>

namespace command {
namespace {

using plain_json = nlohmann::json;

constexpr int newest_trace_version = 2;
constexpr double microsecond = 1e-6;

void add_task(trace& whole, const plain_json& event, interval time) {
  const plain_json& details = event.at("args");
  const auto [place, is_new] = whole.tasks.try_emplace(details.at("task"), traced_task{event.at("name")});
  traced_task& task = place->second;
  task.seconds += time.end - time.begin;
  if (details.contains("after")) details["after"].get_to(task.after);
  traced_target& target = whole.targets[details.at("target")];
  target.busy.push_back(time);
  if (is_new) ++target.tasks;
}

void add_call(trace& whole, const plain_json& event, interval time) {
  traced_target& target = whole.targets[event.at("args").at("target")];
  target.busy.push_back(time);
  ++target.call_slices;
}

/// One target's part in a run. The file does not say when it waited, so that is taken to have come first.
void add_loop(trace& whole, const plain_json& event, interval time) {
  const plain_json& details = event.at("args");
  const std::uint64_t number = details.at("task");
  const std::uint64_t bytes = details.at("bytes_received");
  const double waiting = details.at("waiting").get<double>() * microsecond;
  const interval busy{std::min(time.begin + waiting, time.end), time.end};

  traced_target& target = whole.targets[details.at("target")];
  target.busy.push_back(busy);
  target.waiting_in_loops += waiting;
  target.bytes_received_in_loops += bytes;

  traced_loop& loop = whole.loops[event.at("name")];
  loop.runs.insert(number);
  if (details.value("checked", false)) loop.checked_runs.insert(number);
  if (details.value("scattered", false)) loop.scattered_runs.insert(number);
  loop.targets.insert(details["target"].get<int>());
  loop.kernel_seconds += details.at("kernel").get<double>() * microsecond;
  loop.waiting_seconds += waiting;
  loop.bytes_received += bytes;

  traced_task& run = whole.tasks[number];
  if (details.contains("after")) details["after"].get_to(run.after);
  if (busy.end - busy.begin < run.seconds) return;
  run.name = event["name"];
  run.seconds = busy.end - busy.begin;
}

void add_kernel(trace& whole, const plain_json& event, interval time) {
  traced_kernel& kernel = whole.kernels[event.at("name")];
  ++kernel.runs;
  kernel.seconds += time.end - time.begin;
}

void add_transfer(trace& whole, const plain_json& event, interval time) {
  const plain_json& details = event.at("args");
  const int to = details.at("to");
  whole.transfers.push_back({time, details.at("from"), to, details.value("for_target", to), details.at("bytes"),
                             details.value("blocking", false)});
}

void add_slice(trace& whole, const plain_json& event) {
  static const std::map<std::string, void (*)(trace&, const plain_json&, interval)> by_category{
      {"call", add_call}, {"kernel", add_kernel}, {"loop", add_loop}, {"task", add_task}, {"transfer", add_transfer}};
  const auto adder = by_category.find(event.value("cat", ""));
  if (adder == by_category.end()) return;
  const double begin = event.at("ts");
  const interval time{begin * microsecond, (begin + event.at("dur").get<double>()) * microsecond};
  adder->second(whole, event, time);
  const interval so_far = whole.span.value_or(time);
  whole.span = interval{std::min(so_far.begin, time.begin), std::max(so_far.end, time.end)};
}

void add_event(trace& whole, const plain_json& event) {
  const std::string phase = event.value("ph", "");
  if (phase == "X") add_slice(whole, event);
  if (phase == "M" && event.at("args").contains("target"))
    whole.targets[event["args"]["target"]].name = event["args"].at("name");
}

void check_version(const plain_json& about) {
  if (!about.is_object() || about.value("format", "") != "ferry-trace")
    throw std::invalid_argument("ferry did not write it");
  if (about.at("version").get<int>() > newest_trace_version) throw std::invalid_argument("a later ferry wrote it");
}

/// Event by event, since the whole would take many times the file's size in memory.
trace parse_trace(std::istream& file) {
  trace whole;
  std::string section;
  const auto digest = [&](int depth, plain_json::parse_event_t seen, plain_json& value) {
    constexpr int deepest = 16;
    if (depth > deepest) throw std::invalid_argument("it is nested too deeply");
    if (depth == 1 && seen == plain_json::parse_event_t::key) section = value;
    if (seen != plain_json::parse_event_t::object_end) return true;
    if (depth == 1 && section == "otherData") check_version(value);
    if (depth != 2 || section != "traceEvents") return true;
    add_event(whole, value);
    return false;
  };
  plain_json rest = plain_json::parse(file, digest);
  const plain_json about = rest.is_object() ? rest["otherData"] : plain_json();
  check_version(about);
  whole.events_dropped = about.at("events_dropped");
  about.at("lost_processes").get_to(whole.lost_processes);
  return whole;
}

}  // namespace

trace read_trace(const std::string& path) {
  const auto refusal = [&path](const std::string& why) {
    return ferry::error(
        fmt::format("ferry: cannot read the trace {}: {}. Record one with: FERRY_TRACE=FILE ./app", path, why));
  };
  std::ifstream file(path, std::ios::binary);
  if (!file) throw refusal(std::generic_category().message(errno));
  if (std::filesystem::is_directory(path)) throw refusal("it is a directory");
  constexpr int gzip_mark = 0x1F;
  if (file.peek() == gzip_mark)
    throw refusal(fmt::format("it is compressed; try: zcat {} | ferry trace /dev/stdin", path));
  try {
    return parse_trace(file);
  } catch (const plain_json::parse_error& flaw) {
    throw refusal(fmt::format("it is cut short, or is not JSON in UTF-8, at byte {}", flaw.byte));
  } catch (const plain_json::exception&) {
    throw refusal("an event lacks a field, or has one of the wrong type");
  } catch (const std::invalid_argument& flaw) {
    throw refusal(flaw.what());
  }
}

}  // namespace command
