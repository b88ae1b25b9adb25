// The baselines in plain MPI, between ranks 0 and 1. Both call the same function; rank 0 has the time.
#pragma once

#include "measurement_server.hpp"

#include <mpi.h>
#include <unistd.h>

#include <array>
#include <cstdint>
#include <span>

namespace bench {

inline int own_rank() {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank;
}

inline void send(std::span<char> bytes, int to) {
  MPI_Send(bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE, to, 0, MPI_COMM_WORLD);
}

inline void receive(std::span<char> bytes, int from) {
  MPI_Recv(bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

inline double mpi_exchange(std::size_t count, std::span<char> there, std::span<char> back) {
  if (own_rank() == 0) {
    return seconds_each(count, [=] {
      send(there, 1);
      receive(back, 1);
    });
  }
  return seconds_each(count, [=] {
    receive(there, 0);
    send(back, 0);
  });
}

inline double mpi_round_trip(std::size_t count) {
  std::array<char, 8> word{};
  return mpi_exchange(count, word, word);
}

/// Seconds per 8-byte message, one way, with one acknowledgement per window.
inline double mpi_pipelined(std::size_t count) {
  const bool sends = own_rank() == 0;
  std::array<std::int64_t, window> values{};
  std::array<MPI_Request, window> requests{};
  std::array<char, 8> acknowledgement{};
  const auto one_window = [&] {
    for (std::size_t i = 0; i < window; ++i) {
      if (sends) {
        MPI_Isend(&values[i], 1, MPI_INT64_T, 1, 0, MPI_COMM_WORLD, &requests[i]);
      } else {
        MPI_Irecv(&values[i], 1, MPI_INT64_T, 0, 0, MPI_COMM_WORLD, &requests[i]);
      }
    }
    MPI_Waitall(window, requests.data(), MPI_STATUSES_IGNORE);
    sends ? receive(acknowledgement, 1) : send(acknowledgement, 0);
  };
  return seconds_each(count, one_window) / window;
}

inline double mpi_barrier(std::size_t count) {
  return seconds_each(count, [] { MPI_Barrier(MPI_COMM_WORLD); });
}

inline double mpi_allreduce(std::size_t count) {
  double value = 0;
  return seconds_each(count, [&] { MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD); });
}

/// Rank 0 gives the request. An empty measure ends the other rank.
inline request share(const request& given) {
  std::array<char, 32> name{};
  given.measure.copy(name.data(), name.size() - 1);
  std::array numbers{given.count, given.size};
  MPI_Bcast(name.data(), name.size(), MPI_CHAR, 0, MPI_COMM_WORLD);
  MPI_Bcast(numbers.data(), numbers.size(), MPI_UINT64_T, 0, MPI_COMM_WORLD);
  return {name.data(), numbers[0], numbers[1]};
}

/// Runs a benchmark whose two ranks both call `take` for each request.
inline void serve_on_two_ranks(double (*take)(const request&)) {
  const int own_id = getpid();
  std::vector<int> processes(2);
  MPI_Gather(&own_id, 1, MPI_INT, processes.data(), 1, MPI_INT, 0, MPI_COMM_WORLD);
  if (own_rank() == 0) {
    announce(processes);
    serve([take](const request& asked) { return take(share(asked)); });
    share({});
  } else {
    for (request asked = share({}); !asked.measure.empty(); asked = share({})) take(asked);
  }
}

}  // namespace bench
