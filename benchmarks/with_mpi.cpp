// The baselines for ferry over MPI, in a job of their own, with no thread support to slow them.
#include "contestant.hpp"
#include "mpi_baselines.hpp"

namespace {

double take(const bench::order& order) {
  if (order.measure == "round_trip") return bench::mpi_round_trip(order.count);
  if (order.measure == "pipelined") return bench::mpi_pipelined(order.count);
  static std::vector<char> block;
  block.resize(order.size, 1);
  std::array<char, 8> word{};
  return order.measure == "copy_to" ? bench::mpi_exchange(order.count, block, word)
                                    : bench::mpi_exchange(order.count, word, block);
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  bench::serve_on_two_ranks(take);
  MPI_Finalize();
}
