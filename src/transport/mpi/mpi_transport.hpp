#pragma once

#include "base/time.hpp"
#include "transport/mpi/batch.hpp"
#include "transport/mpi/library.hpp"
#include "transport/transport.hpp"

#include <array>
#include <list>
#include <memory>
#include <vector>

namespace ferry::detail {

/// Carries frames in batches, into receives that are always posted, and bulk bytes as messages of their own.
///
/// A frame leaves at once unless it closely follows another to the same peer, with no wait in between. Such frames,
/// and the pieces of a message, are packed together until the batch is full or somebody flushes.
class mpi_transport final : public transport, private bulk_channel {
 public:
  mpi_transport(const mpi_library& mpi, MPI_Comm communicator, int job_size);

  std::span<std::byte> reserve(int peer, std::size_t size) override;
  bool commit(int peer, std::size_t size, frame_kind kind) override;
  void flush() override;
  bool poll(frame_sink& sink) override;
  [[nodiscard]] attention needs() const noexcept override;
  bulk_channel* bulk() noexcept override { return this; }
  void close() override;

 private:
  static constexpr int batch_tag = 0;
  static constexpr int tag_of(stream which) noexcept { return batch_tag + 1 + static_cast<int>(which); }

  struct link {
    std::unique_ptr<batch> filling;
    time_point last_sent{};
    std::uint64_t last_burst = 0;  ///< 0 if nothing was ever sent.
    int batches_in_flight = 0;
    bool is_kept_back = false;
    bool is_dead = false;
  };

  struct batch_in_flight {
    MPI_Request request;
    int peer;
    std::unique_ptr<batch> bytes;
  };

  struct posted_receive {
    MPI_Request request{};
    std::unique_ptr<batch> bytes;
  };

  struct bulk_in_flight {
    std::vector<MPI_Request> parts;
    callback done;
    std::size_t parts_done = 0;
    bool succeeded = true;
  };

  void send_bulk(int peer, stream which, bytes_view bytes, callback done) override;
  void receive_bulk(int peer, stream which, std::span<std::byte> bytes, callback done) override;
  template <class Post>
  void start_bulk(std::size_t size, callback done, Post post);

  bool try_send(int peer);
  void recycle(std::unique_ptr<batch> bytes);
  void post(posted_receive& receive);
  bool receive_batch(frame_sink& sink);
  bool finish_batches();
  bool finish_bulk();
  enum class outcome : std::uint8_t { pending, done, failed };
  outcome test(MPI_Request& request, MPI_Status* status = MPI_STATUS_IGNORE);
  bool is_done(MPI_Request& request) { return test(request) != outcome::pending; }

  /// Whether `code` is success. The only failure that it does not throw for is a peer's death.
  bool succeeded(int code, const char* doing);

  /// Returns whether any rank is known to be dead.
  bool look_for_deaths();
  void close_links();
  void drain_until_done(MPI_Request& request);

  const mpi_library& mpi_;
  MPI_Comm communicator_;
  std::vector<link> links_;
  std::vector<int> kept_back_;
  std::vector<int> unreported_deaths_;
  time_point next_look_for_deaths_{};
  std::uint64_t burst_ = 1;  ///< Counts the flushes, so that each starts a new burst.
  std::vector<batch_in_flight> batches_in_flight_;
  std::vector<std::unique_ptr<batch>> spare_batches_;
  std::array<posted_receive, 4> receives_;  ///< MPI fills them in the order posted.
  std::size_t oldest_receive_ = 0;
  std::list<bulk_in_flight> bulk_in_flight_;
};

}  // namespace ferry::detail
