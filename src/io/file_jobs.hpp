// The process that asks for a save or a load sees to the file's header, and the targets to its elements. This is what
// is the same for global arrays and for those of graphs.
#pragma once

#include "io/hdf5/hdf5.hpp"
#include "io/service.hpp"

#include <functional>
#include <vector>

namespace ferry::detail {

// These two throw `ferry::error` for a name that cannot be right.
file_job job_to_save(const array_file& file);
file_job job_to_load(const array_file& file);

/// Runs `work` after this process's earlier saves and loads, and makes a `ferry::error` of a `file_fault`. The global
/// array, if there is one, is not freed until then.
completion* start_in_turn(const io_service& io, const file_job& job, std::function<void()> work,
                          const global_view& array = {});

/// An array that is being saved. A save calls one of the two ways to write it.
class saved_array {
 public:
  virtual ~saved_array() = default;

  [[nodiscard]] virtual std::vector<std::size_t> extents() const = 0;

  /// Has the targets write the elements to the job's file, and sync it.
  virtual void write_shares(const file_job& job) = 0;

  /// Only HDF5 can place them, and only in one process, so they pass through this one, a few chunks at a time.
  virtual void write_through_hdf5(hdf5_save& save) = 0;
};

/// The file changes in one step, or not at all if this throws.
void carry_out_save(file_job job, saved_array& array);

/// A file whose header fits a load. HDF5's writers are kept out for as long as it lives.
struct opened_array {
  posix_file file;
  file_job job;  ///< With all that the targets need.
  std::vector<std::size_t> extents;
};

opened_array open_to_load(file_job job, std::size_t rank);

}  // namespace ferry::detail
