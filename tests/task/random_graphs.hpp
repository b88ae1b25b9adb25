// Seeded graphs on overlapping boxes, run beside their serial result.
#pragma once

#include "support/job.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <random>
#include <tuple>
#include <vector>

namespace support {

using cell = std::uint32_t;

/// The tasks and the serial run give every array six dimensions, so that they are compiled once for all ranks.
inline constexpr std::size_t padded_rank = 6;
using six_numbers = std::array<std::size_t, padded_rank>;

template <class T>
using volume = ferry::tile<T, padded_rank>;

template <class T, std::size_t Rank>
volume<T> padded(const ferry::tile<T, Rank>& cells) {
  six_numbers extents{1, 1, 1, 1, 1, 1};
  six_numbers strides{};
  for (std::size_t r = 0; r < Rank; ++r) {
    extents[padded_rank - Rank + r] = cells.extent(r);
    strides[padded_rank - Rank + r] = cells.stride(r);
  }
  return {cells.data_handle(), extents, strides};
}

/// `to = keep * to + salt + (an element of each source)`, row by row. A smaller source repeats.
struct blend_cell {
  template <class T>
  FERRY_KERNEL static T& element(const volume<T>& of, std::size_t position) {
    std::size_t offset = 0;
    for (std::size_t r = padded_rank; r-- != 0; position /= of.extent(r)) {
      offset += position % of.extent(r) * of.stride(r);
    }
    return of.data_handle()[offset];
  }

  FERRY_KERNEL static cell pick(const volume<const cell>& from, std::size_t i) {
    return from.empty() ? 0 : element(from, i);
  }

  FERRY_KERNEL void operator()(std::size_t i) const {
    cell& written = element(to, i);
    written = (keep != 0 ? keep * written : 0) + salt + 3 * pick(first, i) + 5 * pick(second, i);
  }

  volume<cell> to;
  volume<const cell> first;
  volume<const cell> second;
  cell keep;
  cell salt;
};

inline void blend_in_a_loop(const blend_cell& work) { ferry::parallel_for(work.to.size(), work); }

template <std::size_t Rank, void (*Blend)(const blend_cell&) = blend_in_a_loop>
void blend(ferry::tile<cell, Rank> to, ferry::tile<const cell, Rank> first, ferry::tile<const cell, Rank> second,
           cell keep, cell salt) {
  if (salt % 1024 == 0) throw std::domain_error("unlucky");
  Blend({padded(to), padded(first), padded(second), keep, salt});
}

struct fold_in_order {
  cell operator()(cell total, cell more) const { return 7 * total + more; }
};

/// What an array holds in the serial run.
struct mirror {
  explicit mirror(const six_numbers& extents)
      : shape(extents), values(volume<cell>(nullptr, extents).size()), poison(values.size()) {}

  six_numbers shape;
  std::vector<cell> values;
  std::vector<cell> poison;
};

struct mirror_part {
  [[nodiscard]] volume<cell> within(std::vector<cell>& all) const {
    const volume<cell> whole(all.data(), of->shape);
    six_numbers strides{};
    for (std::size_t r = 0; r < padded_rank; ++r) strides[r] = whole.stride(r);
    return {std::apply([&whole](auto... first) { return &whole(first...); }, offsets), counts, strides};
  }

  [[nodiscard]] bool is_poisoned() const {
    const volume<cell> marks = within(of->poison);
    return std::ranges::find(marks, 1U) != marks.end();
  }

  [[nodiscard]] bool overlaps(const mirror_part& other) const {
    for (std::size_t axis = 0; axis < padded_rank; ++axis) {
      if (offsets[axis] >= other.offsets[axis] + other.counts[axis]) return false;
      if (other.offsets[axis] >= offsets[axis] + counts[axis]) return false;
    }
    return of == other.of;
  }

  mirror* of;
  six_numbers offsets;
  six_numbers counts;
};

/// Runs random tasks, reductions, reads and writes on a graph, and the same on plain vectors.
template <std::size_t Rank>
class random_graph {
 public:
  /// Each array has up to `4 * side * side` elements.
  random_graph(ferry::graph& graph, std::vector<ferry::target> targets, unsigned seed, std::size_t side)
      : graph_(graph), targets_(std::move(targets)), random_(seed) {
    for (const six_numbers& shape : choose_shapes(side)) {
      mirrors_.emplace_back(shape);
      arrays_.push_back(std::apply([&graph](auto... each) { return graph.array<cell>(each...); }, last_of(shape)));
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
    for (mirror& each : mirrors_) check_in_layers(each);
    for (auto& [result, must_fail] : results_) {
      EXPECT_EQ(message_of<std::domain_error>([&future = result] { future.get(); }) == "unlucky", must_fail);
    }
  }

 private:
  static constexpr std::size_t first_axis = padded_rank - Rank;

  static std::array<std::size_t, Rank> last_of(const six_numbers& all) {
    std::array<std::size_t, Rank> last{};
    std::copy(all.begin() + first_axis, all.end(), last.begin());
    return last;
  }

  std::size_t below(std::size_t limit) { return random_() % limit; }

  std::vector<six_numbers> choose_shapes(std::size_t side) {
    if (Rank == 3) return {{1, 1, 1, 1, 1, side * side}, {1, 1, 1, 1, side, side}, {1, 1, 1, 4, side / 2, side}};
    std::vector<six_numbers> shapes(3, {1, 1, 1, 1, 1, 1});
    for (six_numbers& shape : shapes) {
      while (volume<cell>(nullptr, shape).size() < 2 * side * side) ++shape[first_axis + below(Rank)];
    }
    return shapes;
  }

  [[nodiscard]] ferry::array<cell, Rank> slice_of(const mirror_part& part) const {
    return arrays_[static_cast<std::size_t>(part.of - mirrors_.data())].slice(last_of(part.offsets),
                                                                              last_of(part.counts));
  }

  mirror_part random_part() {
    constexpr std::size_t odds_of_all = Rank > 3 ? 2 : 5;  // So that parts still overlap in many dimensions.
    mirror_part chosen{&mirrors_[below(mirrors_.size())], {}, {1, 1, 1, 1, 1, 1}};
    for (std::size_t axis = first_axis; axis < padded_rank; ++axis) {
      const std::size_t extent = chosen.of->shape[axis];
      chosen.counts[axis] = below(odds_of_all) == 0 ? extent : 1 + below((extent + 1) / 2);
      chosen.offsets[axis] = below(extent - chosen.counts[axis] + 1);
      if (below(50) == 0) chosen.counts[axis] = 0;
    }
    return chosen;
  }

  void check(const mirror_part& read) {
    if (read.is_poisoned()) {
      EXPECT_EQ(message_of<std::domain_error>([&] { graph_.read(slice_of(read)); }), "unlucky");
      return;
    }
    EXPECT_TRUE(std::ranges::equal(graph_.read(slice_of(read)), read.within(read.of->values)));
  }

  /// So that poison hides only some of it.
  void check_in_layers(mirror& whole) {
    mirror_part layer{&whole, {}, whole.shape};
    layer.counts[first_axis] = 1;
    for (; layer.offsets[first_axis] < whole.shape[first_axis]; ++layer.offsets[first_axis]) check(layer);
  }

  void write(const mirror_part& written) {
    std::vector<cell> values;
    for (cell& value : written.within(written.of->values)) values.push_back(value = static_cast<cell>(random_()));
    for (cell& mark : written.within(written.of->poison)) mark = 0;
    graph_.write(slice_of(written), values);
  }

  template <class Function>
  void add_task(const Function& function, std::size_t choice) {
    const mirror_part to = random_part();
    mirror_part first = random_part();
    mirror_part second = random_part();
    if (first.overlaps(to)) first.counts.back() = 0;
    if (second.overlaps(to)) second.counts.back() = 0;
    const bool updates = choice >= 12;
    const bool reduces = choice == 3 || choice == 4;
    const cell salt = below(150) == 0 ? 1024 : static_cast<cell>(random_()) | 1U;
    ferry::task_options options{.priority = static_cast<int>(below(3))};
    if (below(2) == 0) options.target = targets_[below(targets_.size())];
    const auto submit = [&](const auto& written, cell keep) {
      return graph_.submit(options, function, written, ferry::in(slice_of(first)), ferry::in(slice_of(second)), keep,
                           salt);
    };
    const bool fails = salt == 1024 || first.is_poisoned() || second.is_poisoned() || (updates && to.is_poisoned());
    if (reduces) {
      results_.emplace_back(submit(ferry::reduction(slice_of(to), 1, fold_in_order{}), 2), fails);
    } else {
      results_.emplace_back(updates ? submit(ferry::inout(slice_of(to)), 7) : submit(ferry::out(slice_of(to)), 0),
                            fails);
    }

    const bool poisons = fails || (reduces && to.is_poisoned());
    for (cell& mark : to.within(to.of->poison)) mark = poisons ? 1 : 0;
    const blend_cell serial{to.within(to.of->values), first.within(first.of->values), second.within(second.of->values),
                            updates || reduces ? 7U : 0U, salt + (reduces ? 2 : 0)};
    for (std::size_t i = 0; i < serial.to.size(); ++i) serial(i);
  }

  ferry::graph& graph_;
  std::vector<ferry::target> targets_;
  std::mt19937 random_;
  std::vector<mirror> mirrors_;
  std::vector<ferry::array<cell, Rank>> arrays_;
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
