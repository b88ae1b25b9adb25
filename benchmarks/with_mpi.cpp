// The baselines for ferry over MPI, in a job of their own, with no thread support to slow them.
#include "contestant.hpp"
#include "mpi_baselines.hpp"

#include <unistd.h>

#include <map>

namespace {

enum measure : std::uint8_t { stop, round_trip, pipelined, copy_to, copy_from };

struct numbered_order {
  std::uint64_t what = stop;
  std::uint64_t count = 0;
  std::uint64_t size = 0;
};

numbered_order share(numbered_order order) {
  MPI_Bcast(&order, sizeof order, MPI_BYTE, 0, MPI_COMM_WORLD);
  return order;
}

double take(const numbered_order& order) {
  if (order.what == round_trip) return bench::mpi_round_trip(order.count);
  if (order.what == pipelined) return bench::mpi_pipelined(order.count);
  static std::vector<char> block;
  block.resize(order.size, 1);
  std::array<char, 8> word{};
  return order.what == copy_to ? bench::mpi_exchange(order.count, block, word)
                               : bench::mpi_exchange(order.count, word, block);
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const int own_id = getpid();
  std::vector<int> processes(2);
  MPI_Gather(&own_id, 1, MPI_INT, processes.data(), 1, MPI_INT, 0, MPI_COMM_WORLD);

  if (bench::own_rank() == 0) {
    const std::map<std::string, measure> measures{
        {"round_trip", round_trip}, {"pipelined", pipelined}, {"copy_to", copy_to}, {"copy_from", copy_from}};
    bench::announce(processes);
    bench::serve(
        [&](const bench::order& order) { return take(share({measures.at(order.measure), order.count, order.size})); });
    share({});
  } else {
    for (numbered_order order = share({}); order.what != stop; order = share({})) take(order);
  }
  MPI_Finalize();
}
