// Seeded sequences of loops through index arrays that keep changing, beside their serial reading.
#include "task/random_loops.hpp"

namespace loop_test {

constexpr size_t links_of_each = 3;
constexpr size_t bin_count = 50;

/// Within `reach` of `i`, and so at times outside the array. One in 16 is -1.
FERRY_KERNEL inline int link_near(size_t i, size_t reach, cell salt) {
  const cell any = hashed(static_cast<cell>(i) * 0x9e3779b1U + salt);
  return any % 16 == 0 ? -1 : static_cast<int>(i + any / 16 % (2 * reach + 1)) - static_cast<int>(reach);
}

FERRY_KERNEL inline bool is_below(long place, size_t count) { return place >= 0 && static_cast<size_t>(place) < count; }

template <template <class, size_t> class View, template <class, size_t> class Sum>
struct mesh_kernels {
  using source = View<const cell, 1>;
  using destination = View<cell, 1>;
  using link_table = View<const int, 2>;

  struct matrix {
    View<const unsigned, 1> starts;
    View<const int, 1> columns;
    source entries;
  };

  FERRY_KERNEL static cell value_at(const source& from, long place) {
    return is_below(place, from.extent(0)) ? from(place) : 1;
  }

  FERRY_KERNEL static void gather(size_t i, link_table links, source from, destination to) {
    for (size_t k = 0; k < links_of_each; ++k) to[i] = 3 * to[i] + value_at(from, links(i, k));
  }

  FERRY_KERNEL static affine gather_map(size_t i, link_table links, source from) {
    return {value_at(from, links(i, 0)) | 1U, value_at(from, links(i, 2))};
  }

  FERRY_KERNEL static void gather_twice_removed(size_t i, View<const long, 1> hops, link_table links, source from,
                                                destination to) {
    to[i] = is_below(hops[i], links.extent(0)) ? value_at(from, links(hops[i], 1)) + 1 : 2;
  }

  FERRY_KERNEL static void gather_rows(size_t i, View<const long, 1> hops, View<const cell, 2> rows, destination to) {
    if (is_below(hops[i], rows.extent(0))) to[i] += rows(hops[i], 0) + 3 * rows(hops[i], 1);
  }

  FERRY_KERNEL static void scatter(size_t i, link_table links, source from, Sum<cell, 1> to, size_t count, affine map) {
    for (size_t k = 0; k < links_of_each; ++k) {
      if (is_below(links(i, k), count)) to(links(i, k)) += map.scale * from[i] + map.offset;
    }
  }

  FERRY_KERNEL static void scatter_rows(size_t i, View<const long, 1> hops, source from, Sum<cell, 2> rows,
                                        Sum<cell, 1> bins) {
    if (is_below(hops[i], sequence_size)) rows(hops[i], from[i] % 2) -= from[i];
    bins(hashed(from[i]) % bin_count) += from[i];
  }

  FERRY_KERNEL static void permute(size_t i, View<const size_t, 1> order, source from, destination to) {
    to[order[i]] = 3 * to[order[i]] + from[i];
  }

  FERRY_KERNEL static void multiply(size_t row, matrix a, source x, destination y) {
    cell sum = 1;
    for (unsigned k = a.starts[row]; k < a.starts[row + 1]; ++k) sum += a.entries[k] * value_at(x, a.columns[k]);
    y[row] = sum;
  }

  FERRY_KERNEL static void scale_row(size_t row, View<const unsigned, 1> starts, destination entries, source x) {
    for (unsigned k = starts[row]; k < starts[row + 1]; ++k) entries[k] = 3 * entries[k] + x[row];
  }

  FERRY_KERNEL static void relink(size_t i, View<int, 2> links, size_t reach, cell salt) {
    for (cell k = 0; k < links_of_each; ++k) links(i, k) = link_near(i, reach, salt + k);
  }
};

struct set_hop {
  FERRY_KERNEL void operator()(size_t i) const { hops[i] = link_near(first + i, reach, salt); }

  ferry::tile<long> hops;
  size_t first;
  size_t reach;
  cell salt;
};

void set_hops(ferry::tile<long> hops, size_t first, size_t reach, cell salt) {
  ferry::parallel_for(hops.size(), set_hop{hops, first, reach, salt});
}

class random_mesh_loops final : public random_loops {
 public:
  random_mesh_loops(ferry::graph& graph, unsigned seed) : random_loops(graph, seed) {
    for (const char* name : {"x", "y", "z"}) {
      fields_.push_back(make<cell, 1>(name, {sequence_size}));
      write_any(fields_.back());
    }
    write_any(rows_);
    write_any(entries_);
    const operands all{fields_[0], fields_[1], links_, range(0, sequence_size)};
    for (const auto kind : {&self::relink_step, &self::hop_step, &self::starts_step, &self::columns_step,
                            &self::order_step, &self::fold_step}) {
      (this->*kind)(all).take(any_cell());
    }
  }

 private:
  using self = random_mesh_loops;
  using on_graph = mesh_kernels<view, accumulator>;
  using serially = mesh_kernels<ferry::tile, ferry::tile>;

  /// Slices of one length, each at a place of its own, and some of their indices.
  struct operands {
    mirrored<cell> from;
    mirrored<cell> to;
    mirrored<int, 2> links;
    range<1> indices;
  };

  operands draw_operands() {
    const size_t count = below(3) == 0 ? sequence_size - below(sequence_size / 8) : sequence_size;
    const auto anywhere = [&] {
      const size_t begin = below(sequence_size - count + 1);
      return range(begin, begin + count);
    };
    const size_t first = below(3);
    const range<1> rows = anywhere();
    return {fields_[first].slice(anywhere()), fields_[(first + 1 + below(2)) % 3].slice(anywhere()),
            links_.slice(range<2>({rows.begin(0), 0}, {rows.end(0), links_of_each})), some_of<1>({count})};
  }

  /// From a good order to none. Each divides the size.
  size_t draw_reach() { return std::array<size_t, 4>{4, 200, 200, sequence_size}[below(4)]; }

  step draw_step() override {
    static constexpr std::array kinds{
        &self::gather_step,  &self::fold_step,   &self::nested_step,  &self::rows_step,     &self::scatter_step,
        &self::scatter_step, &self::bins_step,   &self::permute_step, &self::multiply_step, &self::scale_step,
        &self::relink_step,  &self::borrow_step, &self::hop_step,     &self::starts_step,   &self::columns_step,
        &self::order_step,   &self::write_step,  &self::read_step};
    const auto kind = kinds[below(kinds.size())];
    return (this->*kind)(draw_operands());
  }

  step gather_step(const operands& on) {
    const auto take = [this, on](cell /*salt*/) {
      const auto linked = through(on.from.array, on.links.array);
      graph().parallel_for(on.indices, fn<on_graph::gather>, on.links.array, linked, on.to.array);
      serial_for(on.indices, serially::gather, on.links.serial, on.from.serial, on.to.serial);
    };
    return {"gather", take};
  }

  step fold_step(const operands& on) {
    const auto take = [this, on](cell /*salt*/) {
      affine all;
      serial_for(on.indices,
                 [&](size_t i) { all = compose{}(all, serially::gather_map(i, on.links.serial, on.from.serial)); });
      const auto linked = through(on.from.array, on.links.array);
      add_fold(
          graph().parallel_reduce(on.indices, affine{}, compose{}, fn<on_graph::gather_map>, on.links.array, linked),
          all);
    };
    return {"fold", take};
  }

  step nested_step(const operands& on) {
    const auto take = [this, on](cell /*salt*/) {
      const auto links = through(on.links.array, hops_.array);
      graph().parallel_for(on.indices, fn<on_graph::gather_twice_removed>, hops_.array, links,
                           through(on.from.array, links), out(on.to.array));
      serial_for(on.indices, serially::gather_twice_removed, hops_.serial, on.links.serial, on.from.serial,
                 on.to.serial);
    };
    return {"gather_twice_removed", take};
  }

  step rows_step(const operands& on) {
    const auto take = [this, on](cell /*salt*/) {
      const auto rows = through(rows_.array, hops_.array);
      graph().parallel_for(on.indices, fn<on_graph::gather_rows>, hops_.array, rows, on.to.array);
      serial_for(on.indices, serially::gather_rows, hops_.serial, rows_.serial, on.to.serial);
    };
    return {"gather_rows", take};
  }

  step scatter_step(const operands& on) {
    const auto take = [this, on, count = on.to.array.size()](cell /*salt*/) {
      const auto linked = through(on.to.array, on.links.array);
      graph().parallel_for(on.indices, fn<on_graph::scatter>, on.links.array, on.from.array, linked, count,
                           last_fold().found);
      serial_for(on.indices, serially::scatter, on.links.serial, on.from.serial, on.to.serial, count,
                 last_fold().expected);
    };
    return {"scatter", take};
  }

  step bins_step(const operands& on) {
    const auto take = [this, on](cell /*salt*/) {
      const auto rows = through(rows_.array, hops_.array);
      graph().parallel_for(on.indices, fn<on_graph::scatter_rows>, hops_.array, on.from.array, rows,
                           whole(bins_.array));
      serial_for(on.indices, serially::scatter_rows, hops_.serial, on.from.serial, rows_.serial, bins_.serial);
    };
    return {"scatter_rows", take};
  }

  step permute_step(const operands& on) {
    const auto take = [this, indices = on.indices, first = below(3)](cell /*salt*/) {
      const mirrored<cell>& from = fields_[first];
      const mirrored<cell>& to = fields_[(first + 1) % 3];
      graph().parallel_for(indices, fn<on_graph::permute>, order_.array, from.array, through(to.array, order_.array));
      serial_for(indices, serially::permute, order_.serial, from.serial, to.serial);
    };
    return {"permute", take};
  }

  step multiply_step(const operands& on) {
    const auto take = [this, on](cell /*salt*/) {
      const auto columns = between(columns_.array, starts_.array);
      const auto a = ferry::fields(around(starts_.array, 1), columns, between(entries_.array, starts_.array));
      graph().parallel_for(on.indices, fn<on_graph::multiply>, a, through(on.from.array, columns), out(on.to.array));
      const serially::matrix serial_a{starts_.serial, columns_.serial, entries_.serial};
      serial_for(on.indices, serially::multiply, serial_a, on.from.serial, on.to.serial);
    };
    return {"multiply", take};
  }

  step scale_step(const operands& on) {
    const auto take = [this, on](cell /*salt*/) {
      const auto entries = between(entries_.array, starts_.array);
      graph().parallel_for(on.indices, fn<on_graph::scale_row>, around(starts_.array, 1), entries, on.from.array);
      serial_for(on.indices, serially::scale_row, starts_.serial, entries_.serial, on.from.serial);
    };
    return {"scale_row", take};
  }

  // Index arrays change by a loop, a borrow, a task and a write.

  step relink_step(const operands& on) {
    const auto take = [this, on, reach = draw_reach()](cell salt) {
      graph().parallel_for(on.indices, fn<on_graph::relink>, out(on.links.array), reach, salt);
      serial_for(on.indices, serially::relink, on.links.serial, reach, salt);
    };
    return {"relink", take};
  }

  step borrow_step(const operands& on) {
    const auto take = [this, links = on.links](cell salt) {
      const size_t i = below(links.array.extent(0));
      graph().borrow(links.array)(i, 0) = links.serial(i, 0) = static_cast<int>(salt % sequence_size);
    };
    return {"borrow_links", take};
  }

  step hop_step(const operands& on) {
    const auto take = [this, first = on.indices.begin(0), hops = hops_.slice(on.indices),
                       reach = draw_reach()](cell salt) {
      graph().submit(set_hops, out(hops.array), first, reach, salt);
      serial_for(range(0, hops.array.size()), set_hop{hops.serial, first, reach, salt});
    };
    return {"set_hops", take};
  }

  step starts_step(const operands& /*on*/) {
    const auto take = [this](cell /*salt*/) {
      size_t start = below(10);
      write(starts_, [&] { return start = std::min(start + below(5), columns_.array.size()); });
    };
    return {"new_starts", take};
  }

  step columns_step(const operands& /*on*/) {
    const auto take = [this, reach = draw_reach()](cell salt) {
      write(columns_, [=, k = 0U]() mutable {
        ++k;
        return link_near(k / 2, reach, salt + k);
      });
    };
    return {"new_columns", take};
  }

  step order_step(const operands& /*on*/) {
    const auto take = [this, window = static_cast<std::ptrdiff_t>(draw_reach())](cell salt) {
      numbers order = counting(sequence_size);
      std::mt19937 random(salt);
      for (auto first = order.begin(); first != order.end(); first += window)
        std::shuffle(first, first + window, random);
      write(order_, [next = order.begin()]() mutable { return *next++; });
    };
    return {"new_order", take};
  }

  step write_step(const operands& on) {
    return {"write", [this, on](cell /*salt*/) { write_any(on.to.slice(on.indices)); }};
  }

  step read_step(const operands& on) {
    return {"read", [this, on](cell /*salt*/) { check(on.to.slice(on.indices)); }};
  }

  std::vector<mirrored<cell>> fields_;
  mirrored<cell, 2> rows_ = make<cell, 2>("rows", {sequence_size, 2});
  mirrored<cell> bins_ = make<cell, 1>("bins", {bin_count});
  mirrored<int, 2> links_ = make<int, 2>("links", {sequence_size, links_of_each});
  mirrored<long> hops_ = make<long, 1>("hops", {sequence_size});
  mirrored<size_t> order_ = make<size_t, 1>("order", {sequence_size});
  mirrored<unsigned> starts_ = make<unsigned, 1>("starts", {sequence_size + 1});
  mirrored<int> columns_ = make<int, 1>("columns", {2 * sequence_size});
  mirrored<cell> entries_ = make<cell, 1>("entries", {2 * sequence_size});
};

TEST_F(graph_loops, random_sequences_on_a_mesh_that_changes) { run_sequences<random_mesh_loops>(4); }

}  // namespace loop_test
