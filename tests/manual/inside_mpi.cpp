// The manual's runtime inside an MPI program. Each rank calls the first.
#include <ferry/ferry.hpp>
#include <ferry/mpi.hpp>

namespace {

int total = 0;

void f(int x) { total += x; }

}  // namespace

int main(int argc, char** argv) {
  MPI_Comm communicator = MPI_COMM_WORLD;
  const std::size_t neighbour = 0;
  const int x = 21;
  int provided = 0;
#include "manual/clusters-1.inc"
  return total == 0 || total == 2 * x ? 0 : 1;
}
