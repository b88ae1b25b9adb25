// ferry's side of the measures of global arrays, on two members: two targets if there are, else one and the host.
#include "../../examples/cg/solver.hpp"
#include "../../examples/fft3d/transform.hpp"
#include "../../examples/jacobi/solver.hpp"
#include "../ferry_calls.hpp"
#include "collectives.hpp"
#include "problems.hpp"

#include <map>
#include <numeric>

namespace {

using bench::request;

std::vector<ferry::target> members() {
  const std::vector<ferry::target> all = ferry::targets();
  return {all.size() > 1 ? all[1] : ferry::host(), all[0]};
}

double jacobi_step(const request& asked) {
  const ferry::global_array<double, 2> now(members(), {asked.size, asked.size}, {.halo = 1});
  const ferry::global_array<double, 2> next(members(), {asked.size, asked.size}, {.halo = 1});
  const auto solve = [&] { ferry::spmd(members(), jacobi::solve, now, next, 0.0, static_cast<int>(asked.count)); };
  solve();
  return bench::seconds_of(solve) / static_cast<double>(asked.count);
}

double cg_solution(const request& asked) {
  static const ferry::global_array<double> direction(members(), asked.size * asked.size * asked.size);
  const auto solve = [](ferry::team team, const ferry::global_span<double>& p, std::size_t side) {
    const auto& [a, b] = bench::poisson_rows::of(side, p.global_index(0), p.local().size());
    std::vector<double> x(b.size());
    cg::solve(std::move(team), a, b, x, p, bench::cg_tolerance, 1000);
    bench::expect_ones(x);
  };
  return bench::seconds_of([&] { ferry::spmd(members(), solve, direction, asked.size); });
}

double fft(const request& asked) {
  const std::array extents{asked.size, asked.size, asked.size};
  static const ferry::global_array<std::complex<double>, 3> space(members(), extents, fft3d::space_layout);
  static const ferry::global_array<std::complex<double>, 3> spectrum(members(), extents, fft3d::spectrum_layout);
  const auto time = [](ferry::team team, const fft3d::field& from, const fft3d::field& to, std::size_t count) {
    const fft3d::transform forward(std::move(team), from, to, FFTW_MEASURE);
    std::ranges::fill(from.local(), 1);
    return bench::seconds_each(count, [&] { forward.run(); });
  };
  return ferry::spmd(members(), time, space, spectrum, asked.count).front();
}

double random_update(const request& asked) {
  static const ferry::global_array<long> table(members(), asked.size);
  const auto time = [](ferry::team team, const ferry::global_span<long>& counts, std::size_t count) {
    std::ranges::fill(counts.local(), 0);
    bench::random_indices indices(team.rank(), counts.size());
    team.barrier();
    const double seconds = bench::seconds_of([&] {
      for (std::size_t i = 0; i < count; ++i) counts.add(indices.next(), 1);
      team.barrier();
    });
    const long own_sum = std::reduce(counts.local().begin(), counts.local().end());
    bench::expect(team.allreduce(own_sum, std::plus<>{}) == 2 * static_cast<long>(count));
    return seconds / static_cast<double>(2 * count);
  };
  return ferry::spmd(members(), time, table, asked.count).front();
}

double save(const request& asked) {
  const ferry::global_array<double> array(members(), asked.size / sizeof(double));
  ferry::spmd(
      members(), [](ferry::team, const ferry::global_span<double>& g) { std::ranges::fill(g.local(), 1); }, array);
  return bench::seconds_of([&] {
    asked.measure == "save" ? ferry::save(bench::scratch_file("ferry.npy"), array)
                            : ferry::save(bench::scratch_file("ferry.h5"), "data", array);
  });
}

/// From the disk if `count` is 0, else from the kernel's cache.
double load(const request& asked) {
  const bool is_npy = asked.measure == "load";
  const std::string path = bench::scratch_file(is_npy ? "ferry.npy" : "ferry.h5");
  if (asked.count == 0) bench::drop_from_cache(path);
  ferry::global_array<double> array;
  const double seconds = bench::seconds_of(
      [&] { array = is_npy ? ferry::load<double>(path, members()) : ferry::load<double>(path, "data", members()); });
  bench::expect(array.get(asked.size / sizeof(double) - 1) == 1);
  array = {};
  ferry::broadcast(members(), [] {});
  return seconds;
}

template <double (*Measure)(const ferry::team&, std::size_t)>
double in_a_team(const request& asked) {
  return ferry::spmd(members(), Measure, asked.count).front();
}

}  // namespace

int main(int argc, char** argv) {
  const ferry::runtime runtime(argc, argv);
  const std::map<std::string, double (*)(const request&)> measures{
      {"jacobi", jacobi_step},
      {"cg", cg_solution},
      {"fft", fft},
      {"update", random_update},
      {"barrier", in_a_team<bench::team_barrier>},
      {"allreduce", in_a_team<bench::team_allreduce>},
      {"save", save},
      {"save_hdf5", save},
      {"load", load},
      {"load_hdf5", load},
  };
  bench::announce_job();
  bench::serve([&](const request& asked) { return measures.at(asked.measure)(asked); });
}
