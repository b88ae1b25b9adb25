// Small calls, small collectives and their baselines, all between the same two pinned ranks.
//
// On a virtual machine the time to cross between two cores can change whenever one of them sleeps. Here neither does
// between a measure and its baseline.
#include "bounce.hpp"
#include "ferry_calls.hpp"
#include "global/collectives.hpp"
#include "measurement_server.hpp"
#include "mpi_baselines.hpp"

#include <map>

// Thread support slows Open MPI by a third, so MPI starts without it and ferry is told otherwise. That is safe here:
// on one node ferry's threads never call MPI.
extern "C" int MPI_Query_thread(int* provided) {  // NOLINT(readability-identifier-naming)
  *provided = MPI_THREAD_MULTIPLE;
  return MPI_SUCCESS;
}

namespace {

template <double (*Measure)(const ferry::team&, std::size_t)>
double in_a_team(std::size_t count) {
  return ferry::spmd({ferry::host(), ferry::targets().front()}, Measure, count).front();
}

void take_orders() {
  const std::map<std::string, double (*)(std::size_t)> measures{
      {"round_trip", bench::ferry_round_trip},
      {"pipelined", bench::ferry_pipelined},
      {"bounce", bench::bounce_with_first_target},
      {"mpi_round_trip", bench::with_first_target<bench::mpi_round_trip>},
      {"mpi_pipelined", bench::with_first_target<bench::mpi_pipelined>},
      {"barrier", in_a_team<bench::team_barrier>},
      {"allreduce", in_a_team<bench::team_allreduce>},
      {"mpi_barrier", bench::with_first_target<bench::mpi_barrier>},
      {"mpi_allreduce", bench::with_first_target<bench::mpi_allreduce>},
  };
  bench::announce_job();
  bench::serve([&](const bench::request& request) { return measures.at(request.measure)(request.count); });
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
