#include "device.hpp"

#include "../profile.hpp"

#include <ferry/error.hpp>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <strings.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <span>
#include <vector>

namespace advisor {
namespace {

// A multiprocessor holds about this many threads of a real kernel, and each is so much slower than a CPU's core.
constexpr double threads_per_multiprocessor = 512;
constexpr double gpu_thread_slowdown = 30;

/// The maker's peak figures.
struct gpu_model {
  const char* key;
  const char* name;
  double multiprocessors;
  double fp32_teraflops;
  double fp64_teraflops;
  double memory_gigabytes_per_second;
  double memory_gigabytes;
  int pcie_generation;
};

constexpr std::array<gpu_model, 6> gpu_models{{
    {"t4", "NVIDIA T4", 40, 8.1, 0.25, 320, 16, 3},
    {"v100", "NVIDIA V100", 80, 15.7, 7.8, 900, 16, 3},
    {"a100", "NVIDIA A100", 108, 19.5, 9.7, 1555, 40, 4},
    {"h100", "NVIDIA H100", 132, 67, 34, 3350, 80, 5},
    {"h200", "NVIDIA H200", 132, 67, 34, 4800, 141, 5},
    {"rtx4090", "NVIDIA RTX 4090", 128, 82.6, 1.29, 1008, 24, 4},
}};

const gpu_model& model_named(const std::string& name) {
  std::vector<std::string> keys;
  for (const gpu_model& model : gpu_models) {
    if (strcasecmp(model.key, name.c_str()) == 0) return model;
    keys.emplace_back(model.key);
  }
  throw ferry::error(fmt::format("ferry: no device is called {}. Choose among {}, or give a --profile from ferry probe",
                                 name, fmt::join(keys, ", ")));
}

double positive_field(const nlohmann::json& entry, const char* name) {
  const double value = entry.at(name);
  if (value <= 0) throw std::invalid_argument(fmt::format("its {} is not positive", name));
  return value;
}

/// An OpenCL device may be its node's own processor, and is then not much faster than the CPU targets there.
bool is_a_gpu(const nlohmann::json& target, const nlohmann::json& profile) {
  if (target.at("kind") != "opencl") return target.at("kind") == "cuda";
  double on_cpus = 0;
  for (const nlohmann::json& other : profile.at("targets")) {
    const bool is_beside = other.at("kind") == "cpu" && other.at("host_name") == target.at("host_name");
    if (is_beside) on_cpus += positive_field(other, "fp32_per_second");
  }
  const double on_one_core = positive_field(profile.at("host_core"), "fp32_per_second");
  return positive_field(target, "fp32_per_second") > 2 * std::max(on_cpus, on_one_core);
}

device describe_target(const nlohmann::json& target, const nlohmann::json& profile) {
  const nlohmann::json& host_core = profile.at("host_core");
  const std::string name = target.at("name");
  const bool is_gpu = is_a_gpu(target, profile);
  const double cores = positive_field(target, "cores");
  const double fp32 = positive_field(target, "fp32_per_second");
  const nlohmann::json& transfers = target.at("transfers");
  if (!transfers.is_array() || transfers.empty()) throw std::invalid_argument("a target has no transfers");
  const auto mean_seconds = [](const nlohmann::json& copy) {
    return (positive_field(copy, "seconds_to") + positive_field(copy, "seconds_from")) / 2;
  };
  return {.name = fmt::format("target {} ({})", target.at("id").get<int>(), name),
          .is_gpu = is_gpu,
          .threads = is_gpu ? cores * threads_per_multiprocessor : cores,
          .thread_slowdown = is_gpu ? gpu_thread_slowdown : positive_field(host_core, "fp32_per_second") * cores / fp32,
          .fp32_per_second = fp32,
          .fp64_per_second = std::max(target.at("fp64_per_second").get<double>(), 0.0),
          .memory_bytes_per_second = positive_field(target, "memory_bytes_per_second"),
          .memory_bytes = positive_field(target, "memory_bytes"),
          .launch_seconds = positive_field(target, "kernel_seconds"),
          .copy_seconds = mean_seconds(transfers.front()),
          .copy_bytes_per_second = positive_field(transfers.back(), "bytes") / mean_seconds(transfers.back())};
}

device together(const std::vector<device>& parts) {
  device all = parts.front();
  for (const device& more : std::span(parts).subspan(1)) {
    all.thread_slowdown =
        (all.thread_slowdown * all.threads + more.thread_slowdown * more.threads) / (all.threads + more.threads);
    for (const auto field :
         {&device::threads, &device::fp32_per_second, &device::fp64_per_second, &device::memory_bytes_per_second}) {
      all.*field += more.*field;
    }
    all.name = fmt::format("{} CPU targets with {} cores", parts.size(), all.threads);
  }
  return all;
}

device choose_from(const nlohmann::json& profile, std::optional<int> wanted) {
  if (!profile.is_object() || profile.value("format", "") != "ferry-profile")
    throw std::invalid_argument("ferry probe did not write it");
  if (profile.at("version").get<int>() > command::profile_version)
    throw std::invalid_argument("a later ferry wrote it");
  std::vector<device> cpus;
  std::vector<int> ids;
  for (const nlohmann::json& target : profile.at("targets")) {
    ids.push_back(target.at("id"));
    if (wanted && ids.back() != *wanted) continue;
    device described = describe_target(target, profile);
    if (wanted || described.is_gpu) return described;
    if (target.at("kind") == "cpu") cpus.push_back(std::move(described));
  }
  if (wanted) throw std::invalid_argument(fmt::format("it has no target {}, only {}", *wanted, fmt::join(ids, ", ")));
  if (cpus.empty()) throw std::invalid_argument("it has no GPU or CPU target; choose one of its others with --target");
  return together(cpus);
}

}  // namespace

device built_in_device(const std::string& name) {
  constexpr double reached_bandwidth = 0.85;
  constexpr double round_trip_seconds = 10e-6;
  const gpu_model& model = model_named(name);
  return {.name = model.name,
          .is_gpu = true,
          .threads = model.multiprocessors * threads_per_multiprocessor,
          .thread_slowdown = gpu_thread_slowdown,
          .fp32_per_second = model.fp32_teraflops * 1e12,
          .fp64_per_second = model.fp64_teraflops * 1e12,
          .memory_bytes_per_second = reached_bandwidth * model.memory_gigabytes_per_second * 1e9,
          .memory_bytes = model.memory_gigabytes * 1e9,
          .launch_seconds = round_trip_seconds,
          .copy_seconds = round_trip_seconds,
          .copy_bytes_per_second = 12e9 * (1 << (model.pcie_generation - 3))};
}

device device_from_profile(const std::string& path, std::optional<int> target) {
  const auto refusal = [&path](const std::string& why) {
    return ferry::error(
        fmt::format("ferry: cannot use the profile {}: {}. Write one with: ferry probe --json FILE", path, why));
  };
  std::ifstream file(path, std::ios::binary);
  if (!file) throw refusal(std::generic_category().message(errno));
  if (std::filesystem::is_directory(path)) throw refusal("it is a directory");
  try {
    return choose_from(nlohmann::json::parse(file), target);
  } catch (const nlohmann::json::parse_error& flaw) {
    throw refusal(fmt::format("it is cut short, or is not JSON in UTF-8, at byte {}", flaw.byte));
  } catch (const nlohmann::json::exception&) {
    throw refusal("it lacks a field, or has one of the wrong type");
  } catch (const std::invalid_argument& flaw) {
    throw refusal(flaw.what());
  }
}

}  // namespace advisor
