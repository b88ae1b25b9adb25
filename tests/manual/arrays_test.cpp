// The manual's pages on loops, tasks, global arrays, teams and files.
#include "manual/scratch_folder.hpp"

#include <ferry/ferry.hpp>

#include <cmath>

namespace {

using plane = ferry::tile<double, 2>;

double largest_of(std::span<const double> x, std::size_t rows, std::size_t columns) {
#include "manual/loops-2.inc"
}

double log_norm(std::span<const double> values) { return std::log(values.front()); }
void with_openblas(std::span<double> values) { values.front() = 1; }
void with_cublas(std::span<double> /*values*/) {}

#include "manual/teams-1.inc"

void relax_inside(plane /*now*/, plane next) { next(1, 1) = 1; }
void relax_edges(plane now, plane next) { next(1, 1) += now(0, 1); }

void relax(ferry::team team, ferry::global_span<double, 2> now, ferry::global_span<double, 2> next) {
#include "manual/teams-3.inc"
}

double fourth_ghost(ferry::team team, ferry::global_span<double> x) {
  const std::vector<int> columns{0, 5, 5, 7};
#include "manual/teams-4.inc"
  return value;
}

TEST_F(manual, loops) { EXPECT_EQ(largest_of(std::vector<double>{1, 2, -7, 4, 5, 6}, 2, 3), 7); }

TEST_F(manual, slices_of_a_graphs_arrays) {
  ferry::graph graph;
  const auto a = graph.array<double>(100);
  const auto m = graph.array<double>({100, 100});
  const auto v = graph.array<double>("v", {10, 10, 10});
#include "manual/tasks-2.inc"
  EXPECT_EQ(run.size(), 20U);
  EXPECT_EQ(block.extent(1), 8U);
  EXPECT_EQ(face.size(), 100U);
}

TEST_F(manual, implementations) {
#include "manual/tasks-3.inc"
  EXPECT_NO_THROW(graph.wait());
}

TEST_F(manual, global_arrays) {
#include "manual/global-arrays-1.inc"
  EXPECT_EQ(seen, 4);
  EXPECT_EQ(first[7], 4);
#include "manual/global-arrays-2.inc"
  EXPECT_EQ(coarse.size(), corner.size());

  const std::vector<ferry::target> targets = ferry::targets();
  const std::size_t n = 80;
#include "manual/global-arrays-3.inc"
  EXPECT_EQ(rows.owner({20, 0}), targets[1]);
  EXPECT_EQ(cyclic.owner({64, 64}), targets[3]);
  EXPECT_EQ(cube.size(), n * n * n);
}

TEST_F(manual, teams) {
  const ferry::global_array<double> x(ferry::targets(), 8);
  ferry::copy(std::vector<double>{3, 0, 0, 0, 0, 0, 0, 4}, x);
#include "manual/teams-2.inc"
  EXPECT_EQ(found, 5);
  EXPECT_EQ(ferry::spmd(ferry::targets(), fourth_ghost, x), std::vector<double>(4, 4));

  const ferry::global_array<double, 2> now(ferry::targets(), {4, 1}, {.halo = 1});
  const ferry::global_array<double, 2> next(ferry::targets(), {4, 1}, {.halo = 1});
  now.put({0, 0}, 10);
  ferry::spmd(ferry::targets(), relax, now, next);
  EXPECT_EQ(next.get({1, 0}), 11);
}

TEST_F(manual, files) {
  const ferry::global_array<double, 2> u(ferry::targets(), {6, 5});
  u.put({5, 4}, 2.5);
  try {
#include "manual/files-1.inc"
    EXPECT_EQ(a.get({5, 4}) + b.get({5, 4}), 5);
    saved.get();
  } catch (const ferry::error& failure) {
    if (std::string_view(failure.what()).find("without HDF5") == std::string_view::npos) throw;
    GTEST_SKIP() << failure.what();
  }
}

TEST_F(manual, files_of_graphs) {
  ferry::save("start.npy", ferry::global_array<double, 2>(ferry::targets(), {6, 5}));
#include "manual/files-2.inc"
  EXPECT_EQ((graph.load<double, 2>("top.npy").size()), 5U);
}

TEST_F(manual, an_operator_that_is_marked_commutative_serves_in_every_layer) {
  const ferry::commutative larger{[](int left, int right) { return std::max(left, right); }};
  EXPECT_EQ(ferry::reduce(ferry::targets(), larger, [] { return ferry::this_target().id(); }), 4);
  const auto largest_rank = [larger](ferry::team team) { return team.allreduce(team.rank(), larger); };
  EXPECT_EQ(ferry::spmd(ferry::targets(), largest_rank).front(), 3);

  ferry::graph graph;
  const auto most = graph.array<int>(1);
  graph.submit([](std::span<int> own) { own[0] = 9; }, ferry::reduction(most, 0, larger));
  EXPECT_EQ(graph.read(most).front(), 9);
}

}  // namespace
