// Brings this process into a job, in whichever way it was started. Failures throw `ferry::error`.
#pragma once

#include "runtime/membership.hpp"

#include <ferry/options.hpp>

#include <cstdint>

namespace ferry::detail {

/// As a local target, as a rank under a launcher, or as a host that starts local targets.
membership launch(int argc, char** argv, const options& settings);

/// As a rank of a program that uses MPI itself.
membership join_program(std::uintptr_t communicator, const options& settings);

// The ways that those choose from.
/// With no launcher, the host executes its targets itself. Returns when every one has started.
membership start_local_targets(int argc, char** argv, const options& settings);
membership join_local_host();
/// Collective. Ranks that can share memory do; MPI joins the rest. The host's settings decide the transport.
membership join_cluster(std::unique_ptr<mpi_job> mpi_owner, role part, const options& settings);

/// Numbers the runtimes of this process.
std::uint16_t next_session() noexcept;

}  // namespace ferry::detail
