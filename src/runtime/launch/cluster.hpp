// A job whose processes an MPI launcher has started.
#pragma once

#include "runtime/membership.hpp"
#include "transport/mpi/mpi_job.hpp"

#include <ferry/options.hpp>

#include <memory>

namespace ferry::detail {

/// Collective. Ranks that can share memory do; MPI joins the rest. The host's settings decide the transport.
membership join_cluster(std::unique_ptr<mpi_job> mpi_owner, role part, const options& settings);

}  // namespace ferry::detail
