// An MPI program that uses ferry on part of its ranks, twice, beside messages of its own.
#include <ferry/ferry.hpp>
#include <ferry/mpi.hpp>

#include <algorithm>
#include <cstdio>
#include <string_view>
#include <vector>

namespace {

int world_rank() {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank;
}

bool use_ferry(MPI_Comm half) {
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(half, &rank);
  MPI_Comm_size(half, &size);
  int own_message = -1;
  MPI_Request wildcard{};
  MPI_Irecv(&own_message, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, half, &wildcard);

  const ferry::runtime runtime(half);
  const std::vector<ferry::target> all = ferry::targets();
  const int next = (rank + 1) % size;
  const ferry::target neighbour = all.at(static_cast<std::size_t>(next));
  bool right = ferry::this_target().id() == rank && std::ssize(all) == size;
  right &= ferry::call(neighbour, world_rank) == 2 * next + world_rank() % 2;

  // The others serve this while they sit in the barrier.
  if (rank == 0) right &= ferry::reduce(all, std::plus<>{}, [] { return 1; }) == size;
  MPI_Barrier(half);

  const std::vector<int> sent(100'000, rank);
  std::vector<int> back(sent.size());
  const ferry::buffer<int> data(neighbour, sent.size());
  ferry::copy(sent, data);
  ferry::copy(data, back);

  MPI_Send(&rank, 1, MPI_INT, next, 0, half);
  MPI_Wait(&wildcard, MPI_STATUS_IGNORE);
  return right && back == sent && own_message == (rank + size - 1) % size;
}

/// Prints the rank, the rank that drives its GPU, and that GPU's place among all.
void print_local_gpu() try {
  const ferry::target gpu = ferry::local_target(ferry::device::cuda);
  const std::vector<ferry::target> all = ferry::targets(ferry::device::cuda);
  std::printf("%d:%d:%td\n", world_rank(), ferry::call(gpu, world_rank), std::ranges::find(all, gpu) - all.begin());
} catch (const ferry::error& refusal) {
  std::puts(refusal.what());
}

}  // namespace

int main(int argc, char** argv) {
  int provided = 0;
  const std::string_view variant = argc > 1 ? argv[1] : "";
  MPI_Init_thread(&argc, &argv, variant == "single" ? MPI_THREAD_SINGLE : MPI_THREAD_MULTIPLE, &provided);
  if (variant == "gpu") {
    {
      const ferry::runtime runtime(MPI_COMM_WORLD);
      print_local_gpu();
    }
    return MPI_Finalize();
  }
  MPI_Comm half{};
  MPI_Comm_split(MPI_COMM_WORLD, world_rank() % 2, 0, &half);
  const bool first_time = use_ferry(half);
  std::puts(use_ferry(half) && first_time ? "right" : "wrong");
  MPI_Comm_free(&half);
  return MPI_Finalize();
}
