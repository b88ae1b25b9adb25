// What seeded sequences of loops share. Each kernel is written once, for any kind of view: the graph runs it on its
// views, and the serial reading on tiles of plain memory.
#pragma once

#include "task/loop_support.hpp"
#include "task/random_graphs.hpp"

#include <deque>
#include <memory>
#include <string>

namespace loop_test {

/// About the elements of each array.
inline constexpr size_t sequence_size = 4000;

template <size_t Rank>
using point = std::array<size_t, Rank>;

template <size_t Rank>
range<Rank> range_of(const point<Rank>& begin, const point<Rank>& end) {
  if constexpr (Rank == 1) {
    return range<1>(begin[0], end[0]);
  } else {
    return [&]<size_t... D>(std::index_sequence<D...> /*all*/) {
      return range<Rank>({begin[D]...}, {end[D]...});
    }(std::make_index_sequence<Rank>());
  }
}

/// The serial reading of `parallel_for`.
template <size_t Rank, class Kernel, class... Arguments>
void serial_for(const range<Rank>& indices, Kernel kernel, const Arguments&... arguments) {
  size_t at[Rank];
  for (size_t d = 0; d < Rank; ++d) at[d] = indices.begin(d);
  for (size_t left = indices.size(); left != 0; --left) {
    [&]<size_t... D>(std::index_sequence<D...> /*all*/) {
      kernel(at[D]..., arguments...);
    }(std::make_index_sequence<Rank>());
    for (size_t d = Rank; d-- != 0;) {
      if (++at[d] != indices.end(d)) break;
      at[d] = indices.begin(d);
    }
  }
}

/// An array or a slice, and what it holds in the serial reading.
template <class T, size_t Rank = 1>
struct mirrored {
  [[nodiscard]] mirrored slice(const range<Rank>& part) const {
    point<Rank> extents{};
    point<Rank> strides{};
    size_t offset = 0;
    for (size_t d = 0; d < Rank; ++d) {
      extents[d] = part.extent(d);
      strides[d] = serial.stride(d);
      offset += part.begin(d) * strides[d];
    }
    return {array.slice(part), {serial.data_handle() + (part.size() == 0 ? 0 : offset), extents, strides}};
  }

  [[nodiscard]] std::vector<T> serial_values() const {
    std::vector<T> values;
    for (const T value : serial) values.push_back(value);
    return values;
  }

  ferry::array<T, Rank> array;
  ferry::tile<T, Rank> serial;
};

/// The map `x -> scale * x + offset`. Composing these is associative, and not commutative.
struct affine {
  cell scale = 1;
  cell offset = 0;

  bool operator==(const affine&) const = default;
};

struct compose {
  FERRY_KERNEL affine operator()(affine first, affine second) const {
    return {first.scale * second.scale, first.offset * second.scale + second.offset};
  }
};

FERRY_KERNEL inline cell hashed(cell value) {
  value = (value ^ value >> 15U) * 0x2c1b3c6dU;
  return value ^ value >> 13U;
}

class random_loops {
 public:
  random_loops(const random_loops&) = delete;
  random_loops& operator=(const random_loops&) = delete;
  virtual ~random_loops() = default;

  /// Half of the steps repeat a recent one, so that plans are reused after their data has moved. The last few then
  /// run in a cycle, as in a time loop.
  void run(size_t count) {
    std::vector<step> steps;
    for (size_t done = 0; done < count; ++done) {
      const bool repeats = !steps.empty() && below(2) == 0;
      if (!repeats) steps.push_back(draw_step());
      take(steps[steps.size() - 1 - (repeats ? below(std::min<size_t>(steps.size(), 6)) : 0)]);
    }
    const size_t cycle = std::min<size_t>(steps.size(), 3);
    for (size_t done = 0; done < 3 * cycle; ++done) take(steps[steps.size() - 1 - done % cycle]);

    for (const auto& check_one : final_checks_) check_one();
    for (auto& [found, expected] : folds_) EXPECT_TRUE(found.get() == expected) << "a fold, in" << history_;
    graph_.wait();
  }

 protected:
  /// It may be taken many times, each with another salt.
  struct step {
    const char* name;
    std::function<void(cell salt)> take;
  };

  struct fold {
    ferry::future<affine> found;
    affine expected;
  };

  random_loops(ferry::graph& graph, unsigned seed) : graph_(graph), random_(seed) {}

  virtual step draw_step() = 0;

  ferry::graph& graph() { return graph_; }
  size_t below(size_t limit) { return random_() % limit; }
  cell any_cell() { return static_cast<cell>(random_()); }

  template <class T, size_t Rank>
  mirrored<T, Rank> make(const char* name, const point<Rank>& extents) {
    const auto array = std::apply([&](auto... each) { return graph_.array<T>(name, each...); }, extents);
    const auto memory = std::make_shared<std::vector<T>>(array.size());
    const mirrored<T, Rank> made{array, {memory->data(), extents}};
    final_checks_.emplace_back([this, made, memory, name] { check(made, name); });
    return made;
  }

  template <class T, size_t Rank>
  void check(const mirrored<T, Rank>& part, const char* name = "a slice") {
    EXPECT_ELEMENTS(graph_.read(part.array), part.serial_values()) << name << ", after" << history_;
  }

  /// `next()` gives the elements, row by row.
  template <class T, size_t Rank, class Generator>
  void write(const mirrored<T, Rank>& part, Generator next) {
    for (T& each : part.serial) each = static_cast<T>(next());
    graph_.write(part.array, part.serial_values());
  }

  template <size_t Rank>
  void write_any(const mirrored<cell, Rank>& part) {
    write(part, [this] { return any_cell(); });
  }

  /// Often all of them, mostly a good part, and sometimes none or a few.
  template <size_t Rank>
  range<Rank> some_of(const point<Rank>& extents) {
    point<Rank> begin{};
    point<Rank> end = extents;
    const size_t choice = below(12);
    for (size_t d = 0; d < Rank && choice >= 5; ++d) {
      const size_t count = choice == 5 ? std::min(below(4), extents[d]) : extents[d] - below(extents[d] / 4 / Rank + 2);
      begin[d] = below(extents[d] - std::min(count, extents[d]) + 1);
      end[d] = begin[d] + std::min(count, extents[d]);
    }
    return range_of(begin, end);
  }

  void add_fold(ferry::future<affine> found, affine expected) { folds_.push_back({std::move(found), expected}); }
  fold& last_fold() { return folds_.back(); }

 private:
  void take(const step& next) {
    if (testing::Test::HasFailure()) return;
    history_ += std::string(" ") + next.name;
    next.take(any_cell() | 1U);
  }

  ferry::graph& graph_;
  std::mt19937 random_;
  std::vector<std::function<void()>> final_checks_;
  std::deque<fold> folds_;
  std::string history_;
};

/// Runs a `Sequence` for each seed. GPUs take fewer steps, since emulated ones are slow.
template <class Sequence>
void run_sequences(unsigned seeds) {
  for (unsigned seed = 0; seed < seed_count(seeds) && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    ferry::graph graph(loop_targets(), {.max_pending = seed % 3 == 2 ? 3U : 1000U});
    Sequence(graph, seed).run(tested_kind() == ferry::device::cpu ? 50 : 20);
  }
}

}  // namespace loop_test
