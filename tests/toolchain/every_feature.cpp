// Instantiates each template of the public headers, for compilers that do not build the whole suite.
#include "message/random_values.hpp"

#include <ferry/ferry.hpp>
#include <ham/offload/calls.hpp>

#include <cstdio>
#include <functional>

namespace {

samples::everything echo(samples::everything value) { return value; }

double first(std::span<const double> x, std::span<double> y, std::string_view /*label*/) { return y[0] = x[0]; }

bool is_null(const int* address) { return address == nullptr; }

[[maybe_unused]] void as_for_ham_offload() {
  ham::offload::ping(1, f2f(&is_null, nullptr));
  ham::offload::sync(1, f2f(&is_null, nullptr));
}

struct counter {
  int add(int n) { return sum += n; }
  int sum;
};

ferry::future<int> send_twice(ferry::target t, int x) {
  return ferry::async(t, [k = 2, t](int y) { return t == ferry::this_target() ? k * y : 0; }, x);
}

ferry::future<int> twice(ferry::target t, int x) { co_return co_await send_twice(t, x); }

double sum_of_squares(std::span<double> x) {
  ferry::parallel_for({x.size(), 1}, [=] FERRY_KERNEL(std::size_t i, std::size_t) { x[i] *= x[i]; });
  return ferry::parallel_reduce(x.size(), 0.0, std::plus<>{}, [=] FERRY_KERNEL(std::size_t i) { return x[i]; });
}

double apply_to(double (*function)(std::span<double>), std::span<double> x) { return function(x); }

void count_cells(ferry::tile<const double, 2> from, ferry::tile<double, 2> to) {
  ferry::parallel_for({to.extent(0), to.extent(1)},
                      [=] FERRY_KERNEL(std::size_t i, std::size_t j) { to(i, j) = from(i, j) + 1; });
}

bool graph_is_right() {
  ferry::graph graph;
  const ferry::array<double, 2> a = graph.array<double>("a", 2, 2);
  const ferry::array<double, 2> b = graph.array<double>(2, 2);
  graph.write(a, std::vector<double>(4, 1));
  graph.submit(ferry::fn<count_cells>, ferry::in(a), ferry::out(b));
  const auto either = ferry::implementations(ferry::on_cpu(count_cells), ferry::on_cuda(count_cells));
  graph.submit({.priority = 1}, either, ferry::in(b), ferry::reduction(a, 0, std::plus<>{})).on_ready([] {});
  return graph.submit([](auto row) { return row(0, 1); }, ferry::inout(a.slice({1, 0}, {1, 2}))).get() ==
         graph.read(a)[0];
}

bool team_is_right(ferry::target t) {
  const ferry::global_array<double, 2> grid({t}, {2, 2}, {.halo = {1, 0}, .periodic = true});
  const auto member = [](ferry::team team, ferry::global_span<double, 2> g, int n) {
    g.fetch_add({0, 0}, team.broadcast(n));
    team.exchange_halo(g);
    ferry::ghosts copies(team, g, std::vector<std::array<std::size_t, 2>>{g.global_index({0, 0})});
    copies.update();
    return team.allreduce(g.local()(2, 0) + copies[0], std::plus<>{}) + team.all_to_all(team.allgather(n))[0];
  };
  if (grid.size() == 0) ferry::save("never.npy", ferry::load<double, 2>("never.h5", "grid", {t}));
  ferry::copy(std::vector<double>(2), grid.slice({0, 0}, {2, 1}));
  return ferry::spmd({t}, member, grid, 1) == std::vector{3.0};
}

}  // namespace

int main(int argc, char** argv) {
  const ferry::runtime runtime(argc, argv);
  const ferry::target t = ferry::targets().front();
  const samples::everything value = samples::generator(1).make();
  bool right = ferry::call(t, ferry::fn<echo>, value) == value;

  std::vector<double> local{1.5};
  const ferry::buffer<double> data(t, 1);
  const ferry::buffer<std::complex<double>> waves(t, 1);
  ferry::post(t, first, local, data, "label");
  ferry::copy_async(data, local).get();
  ferry::call(t, [](ferry::buffer_slice<double> from) { ferry::copy(from, from); }, data);

  std::vector<ferry::future<int>> results;
  results.push_back(twice(t, 2));
  results.push_back(ferry::async(t, std::plus<>{}, 1, 2).then([](int x) { return x + 1; }));
  right = right && results[ferry::when_any(results).get()].wait_for(std::chrono::seconds(1));
  right = right && std::get<0>(ferry::when_all(ferry::when_all(results)).get()) == std::vector{4, 4};
  right = right && ferry::map({t}, [k = 2](int x) { return k * x; }, std::vector{1}) == std::vector{2};
  ferry::map_stream({t}, std::negate<>{}, std::list{1}, [&right](int x) { right = right && x == -1; });
  right = right && ferry::broadcast({t}, ferry::this_target) == std::vector{t};
  right = right && ferry::reduce({t, t}, std::plus<>{}, twice, t, 1) == 4;
  right = right && ferry::call(ferry::make_remote<counter>(t, counter{1}), &counter::add, 2) == 3;
  right = right && ferry::call(t, sum_of_squares, data) < ferry::call(t, apply_to, sum_of_squares, data);
  right = right && graph_is_right() && team_is_right(t);
  std::puts(right ? "right" : "wrong");
  return right ? 0 : 1;
}
