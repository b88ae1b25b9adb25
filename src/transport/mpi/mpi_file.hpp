#pragma once

#include <cstdint>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

namespace ferry::detail {

/// A file that some ranks have opened through MPI-IO. Every function is collective, and so is the destructor.
///
/// Each rank reads or writes at most `rounds` times. One that does less, or fails, takes part in the remaining rounds
/// with no bytes when it closes or destroys the file, so that the others never wait in vain.
class mpi_file {
 public:
  struct request {
    std::string path;
    bool writes = false;
    int initiator = 0;  ///< A rank that has at most one file open at a time.
    std::vector<int> ranks{};
    std::size_t rounds = 0;
  };

  struct failure : std::runtime_error {
    using runtime_error::runtime_error;
  };

  mpi_file() = default;
  mpi_file(const mpi_file&) = delete;
  mpi_file& operator=(const mpi_file&) = delete;
  virtual ~mpi_file() = default;

  virtual void write_at_all(std::uint64_t offset, std::span<const std::byte> bytes) = 0;
  virtual void read_at_all(std::uint64_t offset, std::span<std::byte> bytes) = 0;

  /// What was written is then on the disk.
  virtual void close() = 0;
};

}  // namespace ferry::detail
