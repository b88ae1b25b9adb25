// Opt-in: lets `ferry::runtime` take a communicator. The program links MPI itself.
#pragma once

#include <ferry/runtime.hpp>

#include <mpi.h>

#include <cstring>

template <>
struct ferry::detail::communicator_traits<MPI_Comm> {
  static communicator_handle handle_of(MPI_Comm communicator) noexcept {
    communicator_handle handle{};
    std::memcpy(&handle.bits, static_cast<const void*>(&communicator), sizeof(MPI_Comm));
    return handle;
  }
};
