// The baselines for ferry over MPI, in a job of their own, with no thread support to slow them.
#include "measurement_server.hpp"
#include "mpi_baselines.hpp"

namespace {

double take(const bench::request& request) {
  if (request.measure == "round_trip") return bench::mpi_round_trip(request.count);
  if (request.measure == "pipelined") return bench::mpi_pipelined(request.count);
  static std::vector<char> block;
  block.resize(request.size, 1);
  std::array<char, 8> word{};
  return request.measure == "copy_to" ? bench::mpi_exchange(request.count, block, word)
                                      : bench::mpi_exchange(request.count, word, block);
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  bench::serve_on_two_ranks(take);
  MPI_Finalize();
}
