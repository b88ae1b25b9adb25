#include "stencil.hpp"

#include <ferry/ferry.hpp>

#include <unistd.h>

#include <span>
#include <stdexcept>
#include <vector>

namespace {

using bench::cell;

void compute_cell(std::span<const cell> from, std::span<cell> to, std::size_t iterations) {
  to[0].value = bench::work(from[0].value + from[1].value + from[2].value, iterations);
}

/// Each measurement has a new graph, which has yet to learn how long the tasks take.
double time_stencil(const bench::request& wanted, std::size_t width) {
  ferry::graph graph;
  ferry::array<cell> from = graph.array<cell>(width + 2);
  ferry::array<cell> to = graph.array<cell>(width + 2);
  return bench::seconds_per_task(wanted, width, [&](std::size_t rows, std::size_t iterations) {
    for (std::size_t step = 0; step < rows; ++step) {
      for (std::size_t i = 1; i <= width; ++i) {
        graph.submit(compute_cell, ferry::in(from.slice(i - 1, 3)), ferry::out(to.slice(i, 1)), iterations);
      }
      std::swap(from, to);
    }
    graph.wait();
  });
}

/// Square tiles of 4 x 4 cells, each read with a halo. The request's size is the number of tiles along a side.
double time_grid(const bench::request& wanted) {
  constexpr std::size_t tile = 4;
  const std::size_t side = wanted.size;
  ferry::graph graph;
  ferry::array<float, 2> from = graph.array<float>(side * tile + 2, side * tile + 2);
  ferry::array<float, 2> to = graph.array<float>(side * tile + 2, side * tile + 2);
  const auto clear = [](ferry::tile<const float, 2> /*from*/, ferry::tile<float, 2> written) {
    for (std::size_t cell = 0; cell < tile * tile; ++cell) written(cell / tile, cell % tile) = 0;
  };
  return bench::seconds_per_task(wanted, side * side, [&](std::size_t steps, std::size_t /*side*/) {
    for (std::size_t step = 0; step < steps; ++step) {
      for (std::size_t i = 0; i < side * tile; i += tile) {
        for (std::size_t j = 0; j < side * tile; j += tile) {
          graph.submit(clear, ferry::in(from.slice({i, j}, {tile + 2, tile + 2})),
                       ferry::out(to.slice({i + 1, j + 1}, {tile, tile})));
        }
      }
      std::swap(from, to);
    }
    graph.wait();
  });
}

/// Tasks on the first target, each of which reads a part of an array that the host may have written since.
class pipeline {
 public:
  double time(const bench::request& wanted, bool is_stale) {
    if (values_.empty()) {
      values_.resize(parts * part_size, 1);
      data_ = graph_.array<double>(values_.size());
    }
    if (is_stale) graph_.write(data_, values_);
    const auto glance = [](std::span<const double> /*part*/) {};
    const auto consume = [](std::span<const double> part, std::size_t iterations) {
      return bench::work(part.back(), iterations);
    };
    const double seconds = bench::seconds_for([&] {
      for (std::size_t i = 0; i < parts; ++i) {
        const auto part = ferry::in(data_.slice(i * part_size, part_size));
        if (wanted.size == 0) graph_.submit(glance, part);
        if (wanted.size != 0) graph_.submit(consume, part, wanted.size);
      }
      graph_.wait();
    });
    return seconds / parts;
  }

 private:
  static constexpr std::size_t parts = 48;
  static constexpr std::size_t part_size = std::size_t{1} << 20U;

  ferry::graph graph_{{ferry::targets().front()}};
  ferry::array<double> data_;
  std::vector<double> values_;
};

double time_work(const bench::request& wanted) {
  volatile double result = 0;
  return bench::seconds_each(wanted.count, [&] { result = bench::work(result, wanted.size); });
}

}  // namespace

int main(int argc, char** argv) {
  const ferry::runtime runtime(argc, argv);
  std::vector<int> processes = ferry::broadcast(ferry::targets(), getpid);
  processes.insert(processes.begin(), getpid());
  bench::announce(processes);

  pipeline transfers;
  bench::serve([&transfers](const bench::request& next) {
    if (next.measure == "stencil") return time_stencil(next, bench::stencil_width);
    if (next.measure == "wide_stencil") return time_stencil({"", next.count, 0}, next.size);
    if (next.measure == "grid") return time_grid(next);
    if (next.measure == "work") return time_work(next);
    if (next.measure == "stale_data" || next.measure == "fresh_data")
      return transfers.time(next, next.measure == "stale_data");
    throw std::invalid_argument("no such measure: " + next.measure);
  });
}
