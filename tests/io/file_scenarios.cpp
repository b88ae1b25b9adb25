#include "support/scenario.hpp"

#include <unistd.h>

#include <algorithm>
#include <complex>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <iomanip>
#include <thread>

namespace {

/// A path, and for HDF5 a dataset.
struct place {
  std::string path;
  std::string dataset;
};

template <class Array>
void save_to(const place& to, const Array& array) {
  to.dataset.empty() ? ferry::save(to.path, array) : ferry::save(to.path, to.dataset, array);
}

/// The "layout" of a graph is "cpus", or "devices" for emulated GPUs that hold less than a large sample.
template <class T, std::size_t Rank>
void pass_through_graph(const place& from, const place& to, const std::string& layout) {
  const ferry::device kind = layout == "devices" ? ferry::device::emulated : ferry::device::cpu;
  ferry::graph graph(ferry::targets(kind), {.device_memory = 100'000});
  save_to(to, from.dataset.empty() ? graph.load<T, Rank>(from.path) : graph.load<T, Rank>(from.path, from.dataset));
}

template <class T, std::size_t Rank>
void pass_through(const place& from, const place& to, const std::string& layout) {
  if (layout == "cpus" || layout == "devices") return pass_through_graph<T, Rank>(from, to, layout);
  ferry::layout<Rank> spread;
  if (layout == "cyclic") spread = {.grid = 0, .block = 3};
  if (layout == "halo") spread = {.halo = 1};
  save_to(to, from.dataset.empty() ? ferry::load<T, Rank>(from.path, ferry::targets(), spread)
                                   : ferry::load<T, Rank>(from.path, from.dataset, ferry::targets(), spread));
}

/// From its arguments: a path, and a dataset or "".
place place_of(char** argv) { return {argv[2], argv[3]}; }

ferry::global_array<double> ones(std::size_t size) {
  ferry::global_array<double> array(ferry::targets(), size);
  ferry::spmd(
      ferry::targets(), [](ferry::team, ferry::global_span<double> g) { std::ranges::fill(g.local(), 1); }, array);
  return array;
}

/// Whether a draft has got its first ones, and not yet its last.
bool is_midway(const std::string& path) {
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(path + ".saving", ignored)) {
    std::ifstream draft(entry.path());
    const auto is_written = [&draft](std::streamoff offset, std::ios::seekdir from) {
      std::array<char, 8> bytes{};
      return draft.seekg(offset, from).read(bytes.data(), bytes.size()) && bytes != std::array<char, 8>{};
    };
    if (is_written(1 << 20, std::ios::beg) && !is_written(-(1 << 20), std::ios::end)) return true;
  }
  return false;
}

}  // namespace

/// Each line of the file that it is given has a type and a rank, a layout, and two places to load from and save to.
SCENARIO(pass_files_through) {
  const ferry::runtime runtime(argc, argv);
  const std::map<std::string, void (*)(const place&, const place&, const std::string&)> by_type{
      {"bool:1", pass_through<bool, 1>},
      {"uint8:2", pass_through<std::uint8_t, 2>},
      {"int16:2", pass_through<std::int16_t, 2>},
      {"int16:3", pass_through<std::int16_t, 3>},
      {"int64:1", pass_through<std::int64_t, 1>},
      {"float32:3", pass_through<float, 3>},
      {"float64:2", pass_through<double, 2>},
      {"float64:4", pass_through_graph<double, 4>},
      {"int32:6", pass_through_graph<std::int32_t, 6>},
      {"complex64:1", pass_through<std::complex<float>, 1>},
      {"complex128:2", pass_through<std::complex<double>, 2>},
  };
  std::ifstream orders(argv[2]);
  std::string type;
  std::string layout;
  for (place from, to; orders >> type >> layout >> std::quoted(from.path) >> std::quoted(from.dataset) >>
                       std::quoted(to.path) >> std::quoted(to.dataset);) {
    support::print_error_of([&] { by_type.at(type)(from, to, layout); });
  }
}

SCENARIO(save_ones) {
  const ferry::runtime runtime(argc, argv);
  support::print_error_of([&] { save_to(place_of(argv), ones(std::stoul(argv[4]))); });
}

/// Its last argument says who dies.
SCENARIO(die_while_saving) {
  const ferry::runtime runtime(argc, argv);
  const int victim = ferry::call(argv[4] == std::string("host") ? ferry::host() : ferry::targets().back(), getpid);
  const place to = place_of(argv);
  const ferry::global_array<double> array = ones(20'000'000);
  const std::jthread killer([&](const std::stop_token& stop) {
    while (!stop.stop_requested() && !is_midway(to.path)) usleep(200);
    if (!stop.stop_requested()) kill(victim, SIGKILL);
  });
  support::print_error_of<ferry::target_lost>([&] { save_to(to, array); });
}
