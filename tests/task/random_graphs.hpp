// Seeded graphs on overlapping boxes, run beside their serial result.
#pragma once

#include "support/job.hpp"

#include <array>
#include <cstdint>
#include <random>
#include <vector>

namespace support {

using cell = std::uint32_t;

template <class T>
using volume = ferry::tile<T, 3>;

/// `to = keep * to + salt + (an element of each source)`. A smaller source repeats.
struct blend_cell {
  FERRY_KERNEL static cell pick(const volume<const cell>& from, std::size_t i, std::size_t j, std::size_t k) {
    return from.empty() ? 0 : from(i % from.extent(0), j % from.extent(1), k % from.extent(2));
  }

  FERRY_KERNEL void operator()(std::size_t i, std::size_t j, std::size_t k) const {
    to(i, j, k) = (keep != 0 ? keep * to(i, j, k) : 0) + salt + 3 * pick(first, i, j, k) + 5 * pick(second, i, j, k);
  }

  volume<cell> to;
  volume<const cell> first;
  volume<const cell> second;
  cell keep;
  cell salt;
};

inline void blend(volume<cell> to, volume<const cell> first, volume<const cell> second, cell keep, cell salt) {
  if (salt % 1024 == 0) throw std::domain_error("unlucky");
  ferry::parallel_for({to.extent(0), to.extent(1), to.extent(2)}, blend_cell{to, first, second, keep, salt});
}

/// Runs random tasks, reductions, reads and writes on a graph, and the same on plain vectors.
class random_graph {
 public:
  random_graph(ferry::graph& graph, std::vector<ferry::target> targets, unsigned seed, std::size_t side)
      : graph_(graph), targets_(std::move(targets)), random_(seed) {
    for (const extents& shape : {extents{1, 1, side * side}, extents{1, side, side}, extents{4, side / 2, side}}) {
      const std::size_t size = shape[0] * shape[1] * shape[2];
      arrays_.push_back(
          {graph.array<cell>(shape[0], shape[1], shape[2]), shape, std::vector<cell>(size), std::vector<cell>(size)});
    }
  }

  /// `function` must do what `blend` does.
  template <class Function>
  void run(int steps, const Function& function) {
    for (int step = 0; step < steps && !testing::Test::HasFailure(); ++step) {
      const std::size_t choice = below(20);
      if (choice == 0) check(random_part());
      if (choice <= 2) write(random_part());
      if (choice > 2) add_task(function, choice);
    }
    for (mirrored& each : arrays_) {
      for (std::size_t plane = 0; plane < each.shape[0]; ++plane)
        check({&each, {plane, 0, 0}, {1, each.shape[1], each.shape[2]}});
    }
    for (auto& [result, must_fail] : results_) {
      EXPECT_EQ(message_of<std::domain_error>([&future = result] { future.get(); }) == "unlucky", must_fail);
    }
  }

 private:
  using extents = std::array<std::size_t, 3>;

  struct mirrored {
    ferry::array<cell, 3> array;
    extents shape;
    std::vector<cell> values;
    std::vector<cell> poison;
  };

  struct part {
    [[nodiscard]] ferry::array<cell, 3> slice() const {
      return of->array.slice({offsets[0], offsets[1], offsets[2]}, {counts[0], counts[1], counts[2]});
    }

    [[nodiscard]] volume<cell> within(std::vector<cell>& all) const {
      const extents strides{of->shape[1] * of->shape[2], of->shape[2], 1};
      return {all.data() + offsets[0] * strides[0] + offsets[1] * strides[1] + offsets[2], counts, strides};
    }

    [[nodiscard]] bool is_poisoned() const {
      bool found = false;
      for_each(within(of->poison), [&found](cell mark) { found |= mark != 0; });
      return found;
    }

    [[nodiscard]] bool overlaps(const part& other) const {
      for (std::size_t axis = 0; axis < 3; ++axis) {
        if (offsets[axis] >= other.offsets[axis] + other.counts[axis]) return false;
        if (other.offsets[axis] >= offsets[axis] + counts[axis]) return false;
      }
      return of == other.of;
    }

    mirrored* of;
    extents offsets;
    extents counts;
  };

  template <class Visitor>
  static void for_each(const volume<cell>& cells, Visitor visit) {
    for (std::size_t i = 0; i < cells.extent(0); ++i) {
      for (std::size_t j = 0; j < cells.extent(1); ++j) {
        for (std::size_t k = 0; k < cells.extent(2); ++k) visit(cells(i, j, k));
      }
    }
  }

  std::size_t below(std::size_t limit) { return random_() % limit; }

  part random_part() {
    part chosen{&arrays_[below(arrays_.size())], {}, {}};
    for (std::size_t axis = 0; axis < 3; ++axis) {
      const std::size_t extent = chosen.of->shape[axis];
      chosen.counts[axis] = below(50) == 0 ? 0 : below(5) == 0 ? extent : 1 + below((extent + 1) / 2);
      chosen.offsets[axis] = below(extent - std::max<std::size_t>(chosen.counts[axis], 1) + 1);
    }
    return chosen;
  }

  void check(const part& read) {
    if (read.is_poisoned()) {
      EXPECT_EQ(message_of<std::domain_error>([&] { graph_.read(read.slice()); }), "unlucky");
      return;
    }
    std::vector<cell> expected;
    for_each(read.within(read.of->values), [&expected](cell value) { expected.push_back(value); });
    EXPECT_TRUE(graph_.read(read.slice()) == expected);
  }

  void write(const part& written) {
    std::vector<cell> values;
    for_each(written.within(written.of->values),
             [&](cell& value) { values.push_back(value = static_cast<cell>(random_())); });
    for_each(written.within(written.of->poison), [](cell& mark) { mark = 0; });
    graph_.write(written.slice(), values);
  }

  template <class Function>
  void add_task(const Function& function, std::size_t choice) {
    const part to = random_part();
    part first = random_part();
    part second = random_part();
    if (first.overlaps(to)) first.counts[2] = 0;
    if (second.overlaps(to)) second.counts[2] = 0;
    const bool updates = choice >= 12;
    const bool reduces = choice == 3 || choice == 4;
    const cell salt = below(150) == 0 ? 1024 : static_cast<cell>(random_()) | 1U;

    ferry::task_options options{.priority = static_cast<int>(below(3))};
    if (below(2) == 0) options.target = targets_[below(targets_.size())];
    const auto submit = [&](const auto& written, cell keep) {
      return graph_.submit(options, function, written, ferry::in(first.slice()), ferry::in(second.slice()), keep, salt);
    };
    const bool fails = salt == 1024 || first.is_poisoned() || second.is_poisoned() || (updates && to.is_poisoned());
    if (reduces) {
      results_.emplace_back(
          submit(ferry::reduction(to.slice(), 1, [](cell total, cell more) { return 7 * total + more; }), 2), fails);
    } else {
      results_.emplace_back(updates ? submit(ferry::inout(to.slice()), 7) : submit(ferry::out(to.slice()), 0), fails);
    }

    const bool poisons = fails || (reduces && to.is_poisoned());
    for_each(to.within(to.of->poison), [poisons](cell& mark) { mark = poisons ? 1 : 0; });
    const blend_cell serial{to.within(to.of->values), first.within(first.of->values), second.within(second.of->values),
                            updates || reduces ? 7U : 0U, salt + (reduces ? 2 : 0)};
    for (std::size_t i = 0; i < to.counts[0]; ++i) {
      for (std::size_t j = 0; j < to.counts[1]; ++j) {
        for (std::size_t k = 0; k < to.counts[2]; ++k) serial(i, j, k);
      }
    }
  }

  ferry::graph& graph_;
  std::vector<ferry::target> targets_;
  std::mt19937 random_;
  std::vector<mirrored> arrays_;
  std::vector<std::pair<ferry::future<void>, bool>> results_;
};

/// `TEST_GRAPH_SEEDS` asks for more than the few that CI runs.
inline unsigned seed_count(unsigned usual) {
  const char* const setting = std::getenv("TEST_GRAPH_SEEDS");
  return setting != nullptr ? static_cast<unsigned>(std::stoul(setting)) : usual;
}

/// Collects the errors that a test has caused on purpose.
inline void collect_errors(ferry::graph& graph) {
  while (message_of<std::exception>([&graph] { graph.wait(); }) != "nothing was thrown") {
  }
}

}  // namespace support
