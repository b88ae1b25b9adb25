// Small calls and their baselines, all between the same two pinned ranks.
//
// On a virtual machine the time to cross between two cores can change whenever one of them sleeps. Here neither does
// between a measure and its baseline.
#include "contestant.hpp"
#include "ferry_calls.hpp"
#include "mpi_baselines.hpp"

#include <fcntl.h>
#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <map>

// Thread support slows Open MPI by a third, so MPI starts without it and ferry is told otherwise. That is safe here:
// on one node ferry's threads never call MPI.
extern "C" int MPI_Query_thread(int* provided) {  // NOLINT(readability-identifier-naming)
  *provided = MPI_THREAD_MULTIPLE;
  return MPI_SUCCESS;
}

namespace {

struct alignas(128) line {
  std::atomic<std::uint64_t> value;
};

constexpr std::size_t line_count = 512;
line* lines = nullptr;

void map_lines(int owner, int descriptor) {
  const int file = open(("/proc/" + std::to_string(owner) + "/fd/" + std::to_string(descriptor)).c_str(), O_RDWR);
  void* memory = mmap(nullptr, line_count * sizeof(line), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  bench::check(memory != MAP_FAILED);
  lines = static_cast<line*>(memory);
}

template <bool Pause>
void await(const line& watched, std::uint64_t value) {
  while (watched.value.load(std::memory_order_acquire) != value) {
#if defined(__x86_64__)
    if constexpr (Pause) __builtin_ia32_pause();
#endif
  }
}

/// The floor for a round trip: each rank writes one cache line and polls the other's.
template <bool Pause>
double bounce(std::size_t count) {
  // A line's address decides which slice of the cache it passes through, so each run takes other lines.
  static std::size_t runs = 0;
  const std::size_t pair = 2 * runs++ % line_count;
  const bool leads = bench::own_rank() == 0;
  line& own = lines[leads ? pair : pair + 1];
  const line& other = lines[leads ? pair + 1 : pair];
  std::uint64_t value = own.value;
  return bench::seconds_each(count, [&] {
    ++value;
    if (!leads) await<Pause>(other, value);
    own.value.store(value, std::memory_order_release);
    if (leads) await<Pause>(other, value);
  });
}

double fastest_bounce(std::size_t count) {
  const double with_pause = bounce<true>(count);
  return std::min(with_pause, bounce<false>(count));
}

template <double (*Measure)(std::size_t)>
double on_both_ranks(std::size_t count) {
  ferry::future<double> other = ferry::async(ferry::targets().front(), Measure, count);
  const double seconds = Measure(count);
  other.get();
  return seconds;
}

void take_orders() {
  const int file = memfd_create("lines", 0);
  bench::check(ftruncate(file, line_count * sizeof(line)) == 0);
  map_lines(getpid(), file);
  ferry::call(ferry::targets().front(), map_lines, getpid(), file);

  const std::map<std::string, double (*)(std::size_t)> measures{
      {"round_trip", bench::ferry_round_trip},
      {"pipelined", bench::ferry_pipelined},
      {"bounce", on_both_ranks<fastest_bounce>},
      {"mpi_round_trip", on_both_ranks<bench::mpi_round_trip>},
      {"mpi_pipelined", on_both_ranks<bench::mpi_pipelined>},
  };
  bench::announce_job();
  bench::serve([&](const bench::order& order) { return measures.at(order.measure)(order.count); });
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  {
    const ferry::runtime runtime(argc, argv);
    take_orders();
  }
  MPI_Finalize();
}
