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

constexpr int newest_trace_version = 1;

void add_task(trace& whole, const plain_json& event, interval time) {
  const plain_json& details = event.at("args");
  const auto [place, is_new] =
      whole.tasks.try_emplace(details.at("task"), traced_task{event.at("name"), time.begin, 0, {}});
  traced_task& task = place->second;
  task.begin = std::min(task.begin, time.begin);
  task.seconds += time.end - time.begin;
  if (details.contains("after")) details["after"].get_to(task.after);
  if (is_new) ++whole.targets[details.at("target")].tasks;
}

void add_kernel(traced_kernel& kernel, interval time) {
  if (kernel.runs++ == 0) kernel.span = time;
  kernel.span = {std::min(kernel.span.begin, time.begin), std::max(kernel.span.end, time.end)};
  kernel.seconds += time.end - time.begin;
}

void add_event(trace& whole, const plain_json& event) {
  const std::string phase = event.value("ph", "");
  const std::string category = event.value("cat", "");
  if (phase == "M" && event.at("args").contains("target"))
    whole.targets[event["args"]["target"]].name = event["args"].at("name");
  if (phase != "X" || (category != "call" && category != "task" && category != "transfer" && category != "kernel"))
    return;

  const plain_json& details = event.at("args");
  const double begin = event.at("ts");
  const interval time{begin * 1e-6, (begin + event.at("dur").get<double>()) * 1e-6};
  if (category == "kernel") return add_kernel(whole.kernels[event.at("name")], time);
  if (category == "transfer") {
    const int to = details.at("to");
    whole.transfers.push_back({time, details.at("from"), to, details.value("for_target", to), details.at("bytes"),
                               details.value("blocking", false)});
    return;
  }
  traced_target& target = whole.targets[details.at("target")];
  target.busy.push_back(time);
  if (category == "call") ++target.call_slices;
  if (category == "task") add_task(whole, event, time);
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
