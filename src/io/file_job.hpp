#pragma once

#include "io/posix_file.hpp"

namespace ferry::detail {

/// What the targets are told of a save or a load.
struct file_job {
  void serialize(auto& archive) {
    archive(task, path, draft, dataset, type, storage, stamp, is_collective, locks_pages);
  }

  std::string task;  ///< As in "load 'a.npy'", for messages.
  std::string path;
  std::string draft;  ///< For a save: a file that is there until the save ends, or another takes over.
  std::string dataset;
  number_type type;
  element_storage storage;
  std::optional<file_stamp> stamp;  ///< For a load.
  bool is_collective = false;       ///< Through MPI-IO.
  bool locks_pages = false;
};

/// Makes a `ferry::error` of a `file_fault`.
template <class Work>
auto naming_the_task(const std::string& task, const Work& work) {
  try {
    return work();
  } catch (const file_fault& fault) {
    throw make_error("cannot ", task, ": ", fault.what());
  }
}

}  // namespace ferry::detail
