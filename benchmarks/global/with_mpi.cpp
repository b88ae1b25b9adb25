// The baselines for global arrays, on two ranks with no thread support to slow them.
#include "../mpi_baselines.hpp"
#include "cg_mpi.hpp"
#include "jacobi_mpi.hpp"
#include "problems.hpp"

#include <fftw3-mpi.h>
#include <sys/mman.h>

#include <filesystem>
#include <map>
#include <memory>

namespace {

using bench::expect;
using bench::request;

std::size_t own_half() { return static_cast<std::size_t>(bench::own_rank()); }

/// As ferry's arrays do. For memory that is still untouched.
void use_huge_pages(void* memory, std::size_t size) {
  constexpr std::size_t page = 4096;
  if (std::align(page, page, memory, size) != nullptr) madvise(memory, size / page * page, MADV_HUGEPAGE);
}

template <class Action>
double seconds_of_both(const Action& action) {
  MPI_Barrier(MPI_COMM_WORLD);
  return bench::seconds_of([&] {
    action();
    MPI_Barrier(MPI_COMM_WORLD);
  });
}

/// Both sides take new memory for each round, since how its pages fall into the caches changes the time by a tenth.
double jacobi_step(const request& asked) {
  std::vector<double> memory;
  memory.reserve((asked.size + 8) * (asked.size + 8));
  use_huge_pages(memory.data(), memory.capacity() * sizeof(double));
  jacobi::solve_with_mpi(MPI_COMM_WORLD, 8, memory, 1e-12, 10'000);
  expect(std::abs(memory[11] - jacobi::exact(4 * own_half() + 1, 1, 8)) < 1e-9);
  const auto steps = static_cast<int>(asked.count);
  const auto solve = [&] { jacobi::solve_with_mpi(MPI_COMM_WORLD, asked.size, memory, 0, steps); };
  solve();
  return seconds_of_both(solve) / steps;
}

double cg_solution(const request& asked) {
  const std::size_t count = asked.size * asked.size * asked.size / 2;
  static std::vector<double> direction(count);
  return seconds_of_both([&] {
    const auto& [a, b] = bench::poisson_rows::of(asked.size, own_half() * count, count);
    std::vector<double> x(count);
    cg::solve_with_mpi(MPI_COMM_WORLD, a, own_half() * count, b, x, direction, bench::cg_tolerance, 1000);
    bench::expect_ones(x);
  });
}

/// The faster of in place and out of place. As with ferry, the spectrum stays split along the second dimension.
double fft(const request& asked) {
  const auto n = static_cast<std::ptrdiff_t>(asked.size);
  std::array<std::ptrdiff_t, 4> unused{};
  const auto size = static_cast<std::size_t>(
      fftw_mpi_local_size_3d_transposed(n, n, n, MPI_COMM_WORLD, &unused[0], &unused[1], &unused[2], &unused[3]));
  const auto allocate = [size] {
    fftw_complex* const memory = fftw_alloc_complex(size);
    use_huge_pages(memory, size * sizeof(fftw_complex));
    return memory;
  };
  static fftw_complex* const space = allocate();
  const auto plan_into = [n](fftw_complex* spectrum) {
    return fftw_mpi_plan_dft_3d(n, n, n, space, spectrum, MPI_COMM_WORLD, FFTW_FORWARD,
                                FFTW_MEASURE | FFTW_DESTROY_INPUT | FFTW_MPI_TRANSPOSED_OUT);
  };
  static const std::array plans{plan_into(space), plan_into(allocate())};
  double best = HUGE_VAL;
  for (fftw_plan plan : plans) {
    std::fill_n(&space[0][0], 2 * size, 1);
    best = std::min(best, bench::seconds_each(asked.count, [plan] { fftw_execute(plan); }));
  }
  return best;
}

double random_update(const request& asked) {
  const std::size_t half = asked.size / 2;
  MPI_Info hints{};
  MPI_Info_create(&hints);
  MPI_Info_set(hints, "accumulate_ordering", "none");
  MPI_Info_set(hints, "accumulate_ops", "same_op");
  MPI_Info_set(hints, "acc_single_intrinsic", "true");
  long* own = nullptr;
  MPI_Win table{};
  MPI_Win_allocate(static_cast<MPI_Aint>(half * sizeof(long)), sizeof(long), hints, MPI_COMM_WORLD, &own, &table);
  MPI_Info_free(&hints);
  std::fill_n(own, half, 0);
  MPI_Win_lock_all(MPI_MODE_NOCHECK, table);
  bench::random_indices indices(bench::own_rank(), asked.size);
  const auto update = [&](std::size_t count) {
    static constexpr long one = 1;
    for (std::size_t i = 0; i < count; ++i) {
      const std::size_t at = indices.next();
      MPI_Accumulate(&one, 1, MPI_LONG, at < half ? 0 : 1, static_cast<MPI_Aint>(at & (half - 1)), 1, MPI_LONG, MPI_SUM,
                     table);
    }
    MPI_Win_flush_all(table);
  };
  seconds_of_both([&] { update(asked.count / 4); });  // Maps the other rank's pages.
  const double seconds = seconds_of_both([&] { update(asked.count); });
  MPI_Win_unlock_all(table);
  MPI_Win_free(&table);
  return seconds / static_cast<double>(2 * asked.count);
}

/// Opens a file, and moves this rank's half with `pread` or `pwrite`.
void move_half(const std::string& path, int flags, auto move, char* bytes, std::size_t size) {
  const int file = open(path.c_str(), flags, 0666);
  for (std::size_t done = 0; done < size;) {
    const ssize_t count = move(file, bytes + done, size - done, static_cast<off_t>(own_half() * size + done));
    expect(count > 0);
    done += static_cast<std::size_t>(count);
  }
  expect((flags == O_RDONLY || fsync(file) == 0) && close(file) == 0);
}

/// As durable as ferry's: a new file is synced and renamed, and then its folder is synced.
double save(const request& asked) {
  std::vector<char> half;
  half.reserve(asked.size / 2);
  use_huge_pages(half.data(), half.capacity());
  half.resize(asked.size / 2, 1);
  return seconds_of_both([&] {
    move_half(bench::scratch_file("plain.new"), O_WRONLY | O_CREAT, pwrite, half.data(), half.size());
    MPI_Barrier(MPI_COMM_WORLD);
    if (own_half() != 0) return;
    std::filesystem::rename(bench::scratch_file("plain.new"), bench::scratch_file("plain"));
    const int folder = open(bench::scratch_file(".").c_str(), O_RDONLY);
    expect(fsync(folder) == 0 && close(folder) == 0);
  });
}

/// Into new memory. From the disk if `count` is 0, else from the kernel's cache.
double load(const request& asked) {
  const std::string path = bench::scratch_file("plain");
  if (asked.count == 0) bench::drop_from_cache(path);
  std::unique_ptr<char[]> half;
  return seconds_of_both([&] {
    half = std::make_unique_for_overwrite<char[]>(asked.size / 2);
    use_huge_pages(half.get(), asked.size / 2);
    move_half(path, O_RDONLY, pread, half.get(), asked.size / 2);
  });
}

double take(const request& asked) {
  if (asked.measure == "barrier") return bench::mpi_barrier(asked.count);
  if (asked.measure == "allreduce") return bench::mpi_allreduce(asked.count);
  const std::map<std::string, double (*)(const request&)> measures{
      {"jacobi", jacobi_step},   {"cg", cg_solution}, {"fft", fft},
      {"update", random_update}, {"save", save},      {"load", load}};
  return measures.at(asked.measure)(asked);
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  fftw_mpi_init();
  bench::serve_on_two_ranks(take);
  MPI_Finalize();
}
