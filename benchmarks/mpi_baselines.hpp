// The baselines in plain MPI, between ranks 0 and 1. Both call the same function; rank 0 has the time.
#pragma once

#include "contestant.hpp"

#include <mpi.h>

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

}  // namespace bench
