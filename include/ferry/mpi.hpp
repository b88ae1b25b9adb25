// Opt-in: lets `ferry::runtime` take a communicator, and a request be a future. The program links MPI itself.
#pragma once

#include <ferry/error.hpp>
#include <ferry/future.hpp>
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

namespace ferry {
namespace detail {

class mpi_request_state final : public polled_completion {
 public:
  explicit mpi_request_state(MPI_Request request) noexcept : request_(request) {}

  bool test() override {
    int is_done = 0;
    const int code = MPI_Test(&request_, &is_done, &status_);
    if (code == MPI_SUCCESS) return is_done != 0;
    char text[MPI_MAX_ERROR_STRING] = {};
    int length = 0;
    MPI_Error_string(code, text, &length);
    throw ferry::error(std::string("ferry: an MPI request failed: ") + text);
  }

  static MPI_Status take(completion& state) { return static_cast<mpi_request_state&>(state).status_; }

 private:
  MPI_Request request_;
  MPI_Status status_{};
};

}  // namespace detail

/// A future of the request's status. ferry tests the request from now on, so leave it alone, and keep its buffer until
/// the future is ready. Throws `ferry::error` unless MPI runs with `MPI_THREAD_MULTIPLE`.
inline future<MPI_Status> as_future(MPI_Request request) {
  int has_started = 0;
  int level = MPI_THREAD_SINGLE;
  MPI_Initialized(&has_started);
  if (has_started != 0) MPI_Query_thread(&level);
  if (level != MPI_THREAD_MULTIPLE) {
    throw error(
        "ferry: as_future tests the request on a thread of its own. Call MPI_Init_thread with MPI_THREAD_MULTIPLE");
  }
  auto* state = new detail::mpi_request_state(request);
  try {
    detail::poll_until_done(*state);
  } catch (...) {
    delete state;
    throw;
  }
  return detail::future_access::make<MPI_Status>(state, detail::mpi_request_state::take);
}

}  // namespace ferry
