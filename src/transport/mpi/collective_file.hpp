#pragma once

#include "transport/mpi/library.hpp"
#include "transport/mpi/mpi_file.hpp"

namespace ferry::detail {

class collective_file final : public mpi_file {
 public:
  /// The ranks are those of `parent`, whose other ranks take no part.
  collective_file(const mpi_library& mpi, MPI_Comm parent, const request& wanted);
  ~collective_file() override { finish(); }

  void write_at_all(std::uint64_t offset, std::span<const std::byte> bytes) override;
  void read_at_all(std::uint64_t offset, std::span<std::byte> bytes) override;
  void close() override { check(finish()); }

 private:
  void join_ranks(MPI_Comm parent, const request& wanted);
  int transfer(std::uint64_t offset, void* bytes, std::size_t size, MPI_Status& status) noexcept;
  void transfer_whole(std::uint64_t offset, void* bytes, std::size_t size);
  int finish() noexcept;
  void check(int code) const;

  const mpi_library& mpi_;
  MPI_Comm communicator_{};
  MPI_File file_{};
  std::size_t rounds_left_;
  bool writes_;
  bool is_open_ = false;
};

}  // namespace ferry::detail
