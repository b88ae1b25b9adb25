#include "commands.hpp"
#include "measure.hpp"
#include "output_file.hpp"
#include "units.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <optional>

namespace command {
namespace {

std::vector<ferry::target> choose_targets(const std::vector<int>& ids) {
  std::vector<ferry::target> chosen = ferry::all_targets();
  if (ids.empty()) {
    // Their speed says nothing of any machine, and finding it would take minutes.
    std::erase_if(chosen, [](ferry::target each) { return each.kind() == ferry::device::emulated; });
    return chosen;
  }
  for (const int id : ids) {
    if (std::any_of(chosen.begin(), chosen.end(), [id](ferry::target each) { return each.id() == id; })) continue;
    throw ferry::error(fmt::format("ferry: there is no target {}. `ferry info`, started the same way, lists them", id));
  }
  std::erase_if(chosen, [&ids](ferry::target each) { return std::count(ids.begin(), ids.end(), each.id()) == 0; });
  return chosen;
}

std::string as_bandwidth(std::size_t bytes, double seconds) {
  return as_amount(static_cast<double>(bytes) / seconds, "B/s");
}
std::string as_flops(double rate) { return rate != 0 ? as_amount(rate, "flop/s") : "none"; }

constexpr const char* speed_row = "{:>6}  {:<6}  {:>8}  {:>8}  {:>10}  {:>13}  {:>13}  {}\n";

void print_heading(const processor_rates& host_core) {
  fmt::print(speed_row, "Target", "Kind", "Call", "Kernel", "Memory", "FP32", "FP64", "Smallest job worth offloading");
  fmt::print(speed_row, "host", "1 core", "", "", as_amount(host_core.memory_bytes_per_second, "B/s"),
             as_flops(host_core.fp32_per_second), as_flops(host_core.fp64_per_second), "");
}

void print_speeds(const machine_profile& machine, const target_profile& target) {
  constexpr double bytes_per_mebibyte = 1 << 20;
  const transfer_time& longest = target.transfers.back();
  const double seconds_per_mebibyte =
      std::max(longest.seconds_to, longest.seconds_from) * bytes_per_mebibyte / static_cast<double>(longest.bytes);
  const std::string smallest_job =
      fmt::format("{} ({}), plus {} per MiB moved", as_time(smallest_job_in_seconds(target)),
                  as_amount(smallest_job_in_operations(machine, target), "flop"), as_time(seconds_per_mebibyte));
  fmt::print(speed_row, target.where.id(), name_of(target.where.kind()), as_time(target.call_seconds),
             as_time(target.kernel_seconds), as_amount(target.rates.memory_bytes_per_second, "B/s"),
             as_flops(target.rates.fp32_per_second), as_flops(target.rates.fp64_per_second), smallest_job);
  std::fflush(stdout);
}

void print_transfers(const std::vector<target_profile>& targets) {
  if (targets.empty()) return;
  fmt::print("\n{:>6}  {:<6}", "Target", "Copy");
  for (const transfer_time& each : targets.front().transfers) fmt::print("  {:>10}", as_size(each.bytes));
  for (const target_profile& target : targets) {
    fmt::print("\n{:>6}  {:<6}", target.where.id(), "to");
    for (const transfer_time& each : target.transfers)
      fmt::print("  {:>10}", as_bandwidth(each.bytes, each.seconds_to));
    fmt::print("\n{:>6}  {:<6}", "", "from");
    for (const transfer_time& each : target.transfers)
      fmt::print("  {:>10}", as_bandwidth(each.bytes, each.seconds_from));
  }
  fmt::print("\n\nA job is measured by its time on one core of the host.\n");
}

}  // namespace

bool probe(const probe_request& request) {
  const bool prints_profile = request.wants_profile && (request.profile_path.empty() || request.profile_path == "-");
  std::optional<output_file> file;
  if (request.wants_profile && !prints_profile) file.emplace(request.profile_path, "the profile");
  const std::vector<ferry::target> chosen = choose_targets(request.ids);

  machine_profile machine{measure_host_core()};
  if (!prints_profile) print_heading(machine.host_core);
  for (const ferry::target where : chosen) {
    try {
      machine.targets.push_back(measure_target(where));
    } catch (const ferry::error& failure) {
      fmt::print(stderr, "{}\nferry: target {} is left out\n", failure.what(), where.id());
      continue;
    }
    if (!prints_profile) print_speeds(machine, machine.targets.back());
  }
  if (prints_profile) {
    fmt::print("{}", to_json(machine));
  } else {
    print_transfers(machine.targets);
  }
  if (file) file->write(to_json(machine));
  return machine.targets.size() == chosen.size();
}

}  // namespace command
