#pragma once

#include "base/text.hpp"
#include "transport/mpi/library.hpp"
#include "transport/mpi/mpi_job.hpp"

#include <utility>

namespace ferry::detail {

class collective_file final : public mpi_file {
 public:
  /// The ranks are those of `parent`, whose other ranks take no part.
  collective_file(const mpi_library& mpi, MPI_Comm parent, const request& wanted)
      : mpi_(mpi), rounds_left_(wanted.rounds), writes_(wanted.writes) {
    join_ranks(parent, wanted);
    // The ranks' pieces are large and apart, so gathering them on a few ranks would only add a copy.
    MPI_Info hints{};
    mpi_.Info_create(&hints);
    mpi_.Info_set(hints, "collective_buffering", "false");
    const int code =
        mpi_.File_open(communicator_, wanted.path.c_str(), writes_ ? MPI_MODE_WRONLY : MPI_MODE_RDONLY, hints, &file_);
    mpi_.Info_free(&hints);
    is_open_ = code == MPI_SUCCESS;
    if (!is_open_) mpi_.Comm_free(&communicator_);
    check(code);
  }

  ~collective_file() override { finish(); }

  void write_at_all(std::uint64_t offset, std::span<const std::byte> bytes) override {
    transfer_whole(offset, const_cast<std::byte*>(bytes.data()), bytes.size());
  }

  void read_at_all(std::uint64_t offset, std::span<std::byte> bytes) override {
    transfer_whole(offset, bytes.data(), bytes.size());
  }

  void close() override { check(finish()); }

 private:
  /// Open MPI sends this function's messages with its tag, which must therefore be none of the transport's.
  void join_ranks(MPI_Comm parent, const request& wanted) {
    constexpr int first_tag = 16;
    constexpr int tag_count = 32'000;
    MPI_Group all{};
    MPI_Group chosen{};
    mpi_.Comm_group(parent, &all);
    mpi_.Group_incl(all, static_cast<int>(wanted.ranks.size()), wanted.ranks.data(), &chosen);
    const int code = mpi_.Comm_create_group(parent, chosen, first_tag + wanted.initiator % tag_count, &communicator_);
    mpi_.Group_free(&chosen);
    mpi_.Group_free(&all);
    check(code);
  }

  int transfer(std::uint64_t offset, void* bytes, std::size_t size, MPI_Status& status) noexcept {
    --rounds_left_;
    const auto at = static_cast<MPI_Offset>(offset);
    const auto count = static_cast<int>(size);
    return writes_ ? mpi_.File_write_at_all(file_, at, bytes, count, mpi_.byte, &status)
                   : mpi_.File_read_at_all(file_, at, bytes, count, mpi_.byte, &status);
  }

  void transfer_whole(std::uint64_t offset, void* bytes, std::size_t size) {
    MPI_Status status{};
    check(transfer(offset, bytes, size, status));
    int count = 0;
    mpi_.Get_count(&status, mpi_.byte, &count);
    if (static_cast<std::size_t>(count) == size) return;
    throw failure(concat("MPI-IO has moved ", count, " of ", size, " bytes. ",
                         writes_ ? "Check that the disk is not full" : "Check that nothing truncates the file"));
  }

  int finish() noexcept {
    if (!std::exchange(is_open_, false)) return MPI_SUCCESS;
    std::byte nothing{};
    for (MPI_Status ignored{}; rounds_left_ != 0;) transfer(0, &nothing, 0, ignored);
    const int synced = writes_ ? mpi_.File_sync(file_) : MPI_SUCCESS;
    const int closed = mpi_.File_close(&file_);
    mpi_.Comm_free(&communicator_);
    return synced != MPI_SUCCESS ? synced : closed;
  }

  void check(int code) const {
    if (code != MPI_SUCCESS) throw failure(concat("MPI-IO says: ", mpi_.describe(code)));
  }

  const mpi_library& mpi_;
  MPI_Comm communicator_{};
  MPI_File file_{};
  std::size_t rounds_left_;
  bool writes_;
  bool is_open_ = false;
};

}  // namespace ferry::detail
