// Seeded sequences of loops over boxes, with tasks, reads, writes and borrows, beside their serial reading.
#include "task/random_loops.hpp"

namespace loop_test {

template <size_t>
using index_along = size_t;

template <template <class, size_t> class View, template <class, size_t> class Sum, class Dimensions>
struct box_kernels;

template <template <class, size_t> class View, template <class, size_t> class Sum, size_t... D>
struct box_kernels<View, Sum, std::index_sequence<D...>> {
  static constexpr size_t rank = sizeof...(D);
  using source = View<const cell, rank>;
  using destination = View<cell, rank>;

  /// The place `distance - width` away from `i`: wrapped, or else the nearest in the array.
  FERRY_KERNEL static size_t moved(size_t i, size_t distance, size_t width, size_t extent, bool wraps) {
    if (wraps) return (i + distance + width * (extent - 1)) % extent;
    if (i + distance < width) return 0;
    return i + distance - width < extent ? i + distance - width : extent - 1;
  }

  FERRY_KERNEL static void assign(index_along<D>... i, source from, destination to, cell salt) {
    to(i...) = 3 * from(i...) + salt;
  }

  FERRY_KERNEL static void update(index_along<D>... i, destination to, affine map) {
    to(i...) = map.scale * to(i...) + map.offset;
  }

  FERRY_KERNEL static affine as_map(index_along<D>... i, source from) { return {from(i...) | 1U, from(i...)}; }

  /// Two opposite corners of the footprint, and any place in it.
  FERRY_KERNEL static void blur(index_along<D>... i, source from, destination to, point<rank> width, bool wraps) {
    const cell any = hashed(from(i...));
    to(i...) = from(moved(i, 0, width[D], from.extent(D), wraps)...) +
               3 * from(moved(i, 2 * width[D], width[D], from.extent(D), wraps)...) +
               5 * from(moved(i, (any >> 4 * D) % (2 * width[D] + 1), width[D], from.extent(D), wraps)...);
  }

  FERRY_KERNEL static void spread(index_along<D>... i, source from, Sum<cell, rank> to, point<rank> extents) {
    to(moved(i, (hashed(from(i...)) >> 4 * D) % 3, 1, extents[D], false)...) += from(i...);
    to(i...) -= 1;
  }

  /// In place, on the cells of one colour of a chessboard.
  FERRY_KERNEL static void relax_colour(index_along<D>... i, destination cells, cell colour) {
    if ((i + ...) % 2 != colour) return;
    const cell before = cells(moved(i, D == 0 ? 0 : 1, 1, cells.extent(D), false)...);
    const cell after = cells(moved(i, D == rank - 1 ? 2 : 1, 1, cells.extent(D), false)...);
    cells(i...) = 3 * before + after + 1;
  }

  FERRY_KERNEL static void read_reversed(index_along<D>... i, source from, destination to) {
    to(i...) += from((from.extent(D) - 1 - i)...);
  }

  FERRY_KERNEL static void write_reversed(index_along<D>... i, source from, destination to) {
    to((to.extent(D) - 1 - i)...) = from(i...) + 1;
  }

  FERRY_KERNEL static void look_up(index_along<D>... i, source table, destination to) {
    to(i...) += table((hashed(to(i...) + D) % table.extent(D))...);
  }
};

template <size_t Rank>
struct reversed_in {
  range<Rank> operator()(const range<Rank>& indices) const {
    point<Rank> begin{};
    point<Rank> end{};
    for (size_t d = 0; d < Rank; ++d) {
      begin[d] = extents[d] - indices.end(d);
      end[d] = extents[d] - indices.begin(d);
    }
    return range_of(begin, end);
  }

  point<Rank> extents;
};

template <size_t Rank>
class random_box_loops final : public random_loops {
 public:
  random_box_loops(ferry::graph& graph, unsigned seed) : random_loops(graph, seed) {
    shape_.fill(3);
    while (ferry::tile<cell, Rank>(nullptr, shape_).size() < sequence_size) {
      size_t& extent = shape_[below(Rank)];
      extent += 1 + below(extent / 3);
    }
    for (const char* name : {"u", "v", "w"}) arrays_.push_back(make<cell>(name, shape_));
    write_any(arrays_[0]);
    write_any(arrays_[1]);
    fold_step(draw_operands()).take(0);
  }

 private:
  using on_graph = box_kernels<view, accumulator, std::make_index_sequence<Rank>>;
  using serially = box_kernels<ferry::tile, ferry::tile, std::make_index_sequence<Rank>>;
  using part = mirrored<cell, Rank>;

  /// Slices of one shape, each at a place of its own in another array, and some of their indices.
  struct operands {
    part from;
    part to;
    point<Rank> extents;
    range<Rank> indices;
  };

  operands draw_operands() {
    const range<Rank> chosen = some_of(shape_);
    point<Rank> extents{};
    point<Rank> begin{};
    point<Rank> end{};
    for (size_t d = 0; d < Rank; ++d) {
      extents[d] = chosen.extent(d);
      begin[d] = below(shape_[d] - extents[d] + 1);
      end[d] = begin[d] + extents[d];
    }
    const size_t first = below(3);
    const part& other = arrays_[(first + 1 + below(2)) % 3];
    return {arrays_[first].slice(chosen), other.slice(range_of(begin, end)), extents, some_of(extents)};
  }

  step draw_step() override {
    using self = random_box_loops;
    static constexpr std::array kinds{&self::assign_step,  &self::update_step,  &self::fold_step,   &self::blur_step,
                                      &self::blur_step,    &self::spread_step,  &self::colour_step, &self::gather_step,
                                      &self::scatter_step, &self::look_up_step, &self::task_step,   &self::write_step,
                                      &self::read_step,    &self::borrow_step};
    const auto kind = kinds[below(kinds.size())];
    return (this->*kind)(draw_operands());
  }

  step assign_step(const operands& on) {
    const auto take = [this, on](cell salt) {
      graph().parallel_for(on.indices, fn<on_graph::assign>, on.from.array, out(on.to.array), salt);
      serial_for(on.indices, serially::assign, on.from.serial, on.to.serial, salt);
    };
    return {"assign", take};
  }

  step update_step(const operands& on) {
    const auto take = [this, on](cell /*salt*/) {
      graph().parallel_for(on.indices, fn<on_graph::update>, on.to.array, last_fold().found);
      serial_for(on.indices, serially::update, on.to.serial, last_fold().expected);
    };
    return {"update", take};
  }

  step fold_step(const operands& on) {
    const auto take = [this, on](cell /*salt*/) {
      affine all;
      serial_for(on.indices, [&](auto... i) { all = compose{}(all, serially::as_map(i..., on.from.serial)); });
      add_fold(graph().parallel_reduce(on.indices, affine{}, compose{}, fn<on_graph::as_map>, on.from.array), all);
    };
    return {"fold", take};
  }

  template <size_t... D>
  static auto around_each(const part& from, const point<Rank>& width, bool wraps, std::index_sequence<D...> /*all*/) {
    return wraps ? around(from.array, {width[D]...}, ferry::periodic) : around(from.array, {width[D]...});
  }

  step blur_step(const operands& on) {
    point<Rank> width{};
    for (size_t& each : width) each = below(Rank > 2 ? 2 : 4);
    const bool wraps = below(2) == 0;
    const auto take = [this, on, width, wraps](cell /*salt*/) {
      const auto near = around_each(on.from, width, wraps, std::make_index_sequence<Rank>());
      graph().parallel_for(on.indices, fn<on_graph::blur>, near, on.to.array, width, wraps);
      serial_for(on.indices, serially::blur, on.from.serial, on.to.serial, width, wraps);
    };
    return {wraps ? "periodic" : "blur", take};
  }

  step spread_step(const operands& on) {
    const auto take = [this, on](cell /*salt*/) {
      graph().parallel_for(on.indices, fn<on_graph::spread>, on.from.array, around(on.to.array, 1), on.extents);
      serial_for(on.indices, serially::spread, on.from.serial, on.to.serial, on.extents);
    };
    return {"spread", take};
  }

  step colour_step(const operands& on) {
    const auto take = [this, on](cell /*salt*/) {
      for (const cell colour : {0U, 1U}) {
        graph().parallel_for(on.indices, fn<on_graph::relax_colour>, around(on.to.array, 1), colour);
        serial_for(on.indices, serially::relax_colour, on.to.serial, colour);
      }
    };
    return {"colours", take};
  }

  step gather_step(const operands& on) {
    const auto take = [this, on](cell /*salt*/) {
      const auto reversed = covering(on.from.array, reversed_in<Rank>{on.extents});
      graph().parallel_for(on.indices, fn<on_graph::read_reversed>, reversed, on.to.array);
      serial_for(on.indices, serially::read_reversed, on.from.serial, on.to.serial);
    };
    return {"read_reversed", take};
  }

  step scatter_step(const operands& on) {
    const auto take = [this, on](cell /*salt*/) {
      const auto reversed = covering(on.to.array, reversed_in<Rank>{on.extents});
      graph().parallel_for(on.indices, fn<on_graph::write_reversed>, on.from.array, reversed);
      serial_for(on.indices, serially::write_reversed, on.from.serial, on.to.serial);
    };
    return {"write_reversed", take};
  }

  step look_up_step(const operands& on) {
    const auto take = [this, on](cell /*salt*/) {
      graph().parallel_for(on.indices, fn<on_graph::look_up>, whole(on.from.array), on.to.array);
      serial_for(on.indices, serially::look_up, on.from.serial, on.to.serial);
    };
    return {"look_up", take};
  }

  step task_step(const operands& on) {
    const auto take = [this, from = on.from.slice(on.indices), to = on.to.slice(on.indices)](cell salt) {
      const ferry::task_options options{.target = targets_[below(targets_.size())]};
      graph().submit(options, blend<Rank>, ferry::inout(to.array), ferry::in(from.array), ferry::in(from.array), 7,
                     salt);
      auto next = from.serial.begin();
      for (cell& each : to.serial) each = 7 * each + salt + 8 * *next++;
    };
    return {"task", take};
  }

  step write_step(const operands& on) {
    return {"write", [this, on](cell /*salt*/) { write_any(on.to.slice(on.indices)); }};
  }

  step read_step(const operands& on) {
    return {"read", [this, on](cell /*salt*/) { check(on.to.slice(on.indices)); }};
  }

  step borrow_step(const operands& on) {
    const auto take = [this, on](cell salt) {
      const auto lent = graph().borrow(on.to.array);
      serial_for(on.indices, [&](auto... i) { lent(i...) = 5 * lent(i...) + salt; });
      serial_for(on.indices, serially::update, on.to.serial, affine{5, salt});
    };
    return {"borrow", take};
  }

  std::vector<ferry::target> targets_ = loop_targets();
  point<Rank> shape_{};
  std::vector<part> arrays_;
};

TEST_F(graph_loops, random_sequences_in_one_dimension) { run_sequences<random_box_loops<1>>(2); }
TEST_F(graph_loops, random_sequences_in_two_dimensions) { run_sequences<random_box_loops<2>>(3); }
TEST_F(graph_loops, random_sequences_in_three_dimensions) { run_sequences<random_box_loops<3>>(2); }
TEST_F(graph_loops, random_sequences_in_five_dimensions) { run_sequences<random_box_loops<5>>(1); }

FERRY_KERNEL inline void add_row_above(size_t i, view<number, 2> rows) {
  if (i % 2 == 0) return;
  const number* const above = &rows(i - 1, 0);
  for (size_t j = 0; j < rows.extent(1); ++j) rows(i, j) += above[j];
}

TEST_F(graph_loops, a_checked_run_points_to_a_neighbours_real_row) {
  ferry::graph graph(loop_targets());
  const auto rows = graph.array<number>(4, 2);
  graph.write(rows, {1, 2, 10, 20, 3, 4, 30, 40});
  graph.parallel_for(4, fn<add_row_above>, ferry::around(rows, 1));
  EXPECT_EQ(graph.read(rows), (numbers{1, 2, 11, 22, 3, 4, 33, 44}));
}

FERRY_KERNEL inline void sum_last_nine(size_t i, view<const number> from, view<number> to) {
  for (size_t k = i < 8 ? 0 : i - 8; k <= i && k < from.size(); ++k) to[i] += from[k];
}

TEST_F(graph_loops, a_halo_may_be_wider_than_its_array) {
  ferry::graph graph(loop_targets());
  const auto to = graph.array<number>(10);
  graph.parallel_for(10, fn<sum_last_nine>, ferry::around(graph.array("from", numbers{1, 2}), 8), to);
  EXPECT_EQ(graph.read(to), (numbers{1, 3, 3, 3, 3, 3, 3, 3, 3, 2}));
}

}  // namespace loop_test
