// An MPI + OpenMP task code whose tasks wait for an offloaded call and for a message without blocking a thread.
// Each rank has its right neighbour sum some numbers, and passes that sum on to its left.
#include <ferry/ferry.hpp>
#include <ferry/mpi.hpp>

#include <omp.h>

#include <iostream>
#include <numeric>
#include <span>
#include <vector>

namespace {

long sum(std::span<const long> numbers) { return std::accumulate(numbers.begin(), numbers.end(), 0L); }

/// Returns what the right neighbour has passed on.
long exchange(int rank, int size) {
  const int left = (rank + size - 1) % size;
  const int right = (rank + 1) % size;
  const ferry::target neighbour = ferry::targets().at(static_cast<std::size_t>(right));
  const std::vector<long> numbers(1000, rank + 1);
  ferry::future<long> offloaded;
  ferry::future<MPI_Status> arrival;
  long incoming = 0;
  long received = 0;
  omp_event_handle_t has_arrived{};
  omp_event_handle_t is_summed{};

  // One thread is enough. Had the first task blocked it, no rank would ever send.
#pragma omp parallel num_threads(1)
#pragma omp single
  {
#pragma omp task detach(has_arrived) depend(out : incoming)
    {
      MPI_Request request = MPI_REQUEST_NULL;
      MPI_Irecv(&incoming, 1, MPI_LONG, right, 0, MPI_COMM_WORLD, &request);
      arrival = ferry::as_future(request);
      arrival.on_ready([has_arrived] { omp_fulfill_event(has_arrived); });
    }
#pragma omp task detach(is_summed) depend(out : offloaded)
    {
      offloaded = ferry::async(neighbour, sum, numbers);
      offloaded.on_ready([is_summed] { omp_fulfill_event(is_summed); });
    }
#pragma omp task depend(in : offloaded)
    {
      const long total = offloaded.get();
      MPI_Send(&total, 1, MPI_LONG, left, 0, MPI_COMM_WORLD);
    }
#pragma omp task depend(in : incoming)
    received = arrival.get().MPI_SOURCE == right ? incoming : 0;
#pragma omp taskwait
  }
  return received;
}

}  // namespace

int main(int argc, char** argv) {
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  long received = 0;
  {
    const ferry::runtime runtime(MPI_COMM_WORLD);
    received = exchange(rank, size);
  }
  MPI_Finalize();
  std::cout << "rank " << rank << " received " << received << '\n';
  return received == 1000L * ((rank + 1) % size + 1) ? 0 : 1;
}
