#pragma once

#include <ferry/options.hpp>

#include <cstdint>

namespace ferry {

namespace detail {

/// Specialised for `MPI_Comm` by <ferry/mpi.hpp>.
template <class Communicator>
struct communicator_traits;

struct communicator_handle {
  std::uintptr_t bits;
};

}  // namespace detail

/// Starts the targets, and ends them. A process has at most one at a time; a second throws `ferry::error`.
class runtime {
 public:
  /// In a target process this serves calls and never returns, so make it the first thing in `main`.
  /// Throws `ferry::error` for a bad setting, or a target that does not start.
  runtime(int argc, char** argv, const options& settings = {});

  /// For a program that uses MPI itself; needs <ferry/mpi.hpp> and `MPI_THREAD_MULTIPLE`. Collective.
  /// Every rank returns, is a target, and serves calls on a thread of its own. Destroy it before `MPI_Finalize`.
  template <class Communicator, class Traits = detail::communicator_traits<Communicator>,
            class = decltype(sizeof(Traits))>
  explicit runtime(Communicator communicator, const options& settings = {})
      : runtime(Traits::handle_of(communicator), settings) {}

  runtime(const runtime&) = delete;
  runtime& operator=(const runtime&) = delete;

  /// Finishes all calls and copies in flight, in every process, then flushes the targets' output and ends them.
  ~runtime();

  /// True only in a target process that has returned from the constructor, with `options::targets_return`.
  [[nodiscard]] bool has_ended() const noexcept { return has_ended_; }

 private:
  runtime(detail::communicator_handle communicator, const options& settings);

  bool has_ended_ = false;
};

}  // namespace ferry
