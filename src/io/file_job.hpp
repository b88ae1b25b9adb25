#pragma once

#include "io/file/posix_file.hpp"
#include "runtime/message_type.hpp"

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

/// A remote operation on one view: the receiver does its share of a save or a load.
struct file_op {
  static constexpr message_type type{192, urgency::prompt};
  enum class action : std::uint8_t { check_file, write_share, read_share };

  action what;
  file_job job;
  request_number request = no_request;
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
