#pragma once

#include "base/bits.hpp"
#include "base/time.hpp"
#include "transport/mpi/batch.hpp"
#include "transport/mpi/library.hpp"
#include "transport/transport.hpp"

#include <algorithm>
#include <array>
#include <list>
#include <memory>
#include <thread>
#include <vector>

namespace ferry::detail {

/// Carries frames in batches, into receives that are always posted, and bulk bytes as messages of their own.
///
/// A frame leaves at once unless it closely follows another to the same peer, with no wait in between. Such frames,
/// and the pieces of a message, are packed together until the batch is full or somebody flushes.
class mpi_transport final : public transport, private bulk_channel {
 public:
  mpi_transport(const mpi_library& mpi, MPI_Comm communicator, int job_size)
      : mpi_(mpi), communicator_(communicator), links_(index(job_size)) {
    for (posted_receive& receive : receives_) post(receive);
  }

  std::span<std::byte> reserve(int peer, std::size_t size) override {
    link& to = links_[index(peer)];
    if (to.filling) {
      const std::span<std::byte> room = to.filling->reserve(size);
      if (!room.empty() || !try_send(peer)) return room;
    }
    to.filling = spare_batches_.empty() ? new_batch() : take_last(spare_batches_);
    return to.filling->reserve(size);
  }

  bool commit(int peer, std::size_t size, frame_kind kind) override {
    link& to = links_[index(peer)];
    to.filling->commit(size, kind);
    const bool continues_burst = to.last_burst == burst_ && (to.is_kept_back || now() - to.last_sent < burst_gap);
    if (kind == frame_kind::whole && !continues_burst && try_send(peer)) return to.batches_in_flight == 0;
    if (!std::exchange(to.is_kept_back, true)) kept_back_.push_back(peer);
    return false;
  }

  void flush() override {
    std::erase_if(kept_back_, [this](int peer) {
      if (!try_send(peer)) return false;
      links_[index(peer)].is_kept_back = false;
      return true;
    });
    ++burst_;
  }

  bool poll(frame_sink& sink) override {
    bool happened = receive_batch(sink);
    if (!batches_in_flight_.empty()) happened |= finish_batches();
    if (!bulk_in_flight_.empty()) happened |= finish_bulk();
    // A death does not always interrupt a receive from any source.
    if (mpi_.acknowledge_failures != nullptr && now() >= next_look_for_deaths_) look_for_deaths();
    for (; !unreported_deaths_.empty(); unreported_deaths_.pop_back()) sink.on_death(unreported_deaths_.back());
    return happened;
  }

  [[nodiscard]] attention needs() const noexcept override {
    if (!bulk_in_flight_.empty()) return attention::constant;
    return kept_back_.empty() && batches_in_flight_.empty() ? attention::periodic : attention::soon;
  }

  bulk_channel* bulk() noexcept override { return this; }

  void close() override {
    ignoring_sink no_peer;
    for (flush(); needs() != attention::periodic; flush()) {
      if (!poll(no_peer)) std::this_thread::yield();
    }
    if (!look_for_deaths()) close_links();
    for (posted_receive& receive : receives_) {
      mpi_.Cancel(&receive.request);
      mpi_.Wait(&receive.request, MPI_STATUS_IGNORE);
    }
  }

 private:
  static constexpr int max_batches_in_flight = 8;
  static constexpr std::size_t max_spare_batches = 16;
  static constexpr duration burst_gap = 50us;
  static constexpr std::size_t max_bulk_part = std::size_t{1} << 30U;  // MPI counts in int.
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
    std::unique_ptr<batch> bytes = new_batch();
  };

  struct bulk_in_flight {
    std::vector<MPI_Request> parts;
    callback done;
    std::size_t parts_done = 0;
    bool succeeded = true;
  };

  class ignoring_sink final : public frame_sink {
    void on_frame(int /*source*/, bytes_view /*frame*/, frame_kind /*kind*/) override {}
    void on_corrupt_message(int /*source*/, const char* /*what_is_wrong*/) override {}
    void on_death(int /*peer*/) override {}
  };

  /// Leaves the bytes untouched, so that a batch costs only the pages that it fills.
  static std::unique_ptr<batch> new_batch() { return std::unique_ptr<batch>(new batch); }

  void send_bulk(int peer, stream which, bytes_view bytes, callback done) override {
    start_bulk(bytes.size(), std::move(done), [&](std::size_t offset, int count, MPI_Request* request) {
      return mpi_.Isend(bytes.data() + offset, count, mpi_.byte, peer, tag_of(which), communicator_, request);
    });
  }

  void receive_bulk(int peer, stream which, std::span<std::byte> bytes, callback done) override {
    start_bulk(bytes.size(), std::move(done), [&](std::size_t offset, int count, MPI_Request* request) {
      return mpi_.Irecv(bytes.data() + offset, count, mpi_.byte, peer, tag_of(which), communicator_, request);
    });
  }

  template <class Post>
  void start_bulk(std::size_t size, callback done, Post post) {
    flush();  // The peer posts its half when it reads the frame that announces this one.
    bulk_in_flight& transfer = bulk_in_flight_.emplace_back(bulk_in_flight{{}, std::move(done)});
    for (std::size_t offset = 0; offset < size; offset += max_bulk_part) {
      const auto count = static_cast<int>(std::min(max_bulk_part, size - offset));
      MPI_Request part{};
      transfer.succeeded = transfer.succeeded && succeeded(post(offset, count, &part), "starting a copy");
      if (transfer.succeeded) transfer.parts.push_back(part);
    }
  }

  bool try_send(int peer) {
    link& to = links_[index(peer)];
    if (!to.filling || to.filling->size() == 0) return true;
    if (to.batches_in_flight == max_batches_in_flight) return false;

    batch_in_flight sent{{}, peer, std::move(to.filling)};
    const auto count = static_cast<int>(sent.bytes->size());
    const bool is_on_its_way = !to.is_dead && succeeded(mpi_.Isend(sent.bytes->data(), count, mpi_.byte, peer,
                                                                   batch_tag, communicator_, &sent.request),
                                                        "sending");
    to.last_sent = now();
    to.last_burst = burst_;
    if (!is_on_its_way || is_done(sent.request)) {
      recycle(std::move(sent.bytes));
    } else {
      ++to.batches_in_flight;
      batches_in_flight_.push_back(std::move(sent));
    }
    return true;
  }

  void recycle(std::unique_ptr<batch> bytes) {
    bytes->clear();
    if (spare_batches_.size() < max_spare_batches) spare_batches_.push_back(std::move(bytes));
  }

  void post(posted_receive& receive) {
    mpi_.check(mpi_.Irecv(receive.bytes->data(), batch::capacity, mpi_.byte, MPI_ANY_SOURCE, batch_tag, communicator_,
                          &receive.request),
               "posting a receive");
  }

  bool receive_batch(frame_sink& sink) {
    posted_receive& oldest = receives_[oldest_receive_];
    MPI_Status status{};
    status.MPI_SOURCE = MPI_PROC_NULL;
    const outcome result = test(oldest.request, &status);
    if (result == outcome::pending) return false;
    // Open MPI leaves the error of a death on a receive that it only interrupted, even once a live rank has filled it.
    const int source = status.MPI_SOURCE;
    const bool is_filled = result == outcome::done || (index(source) < links_.size() && !links_[index(source)].is_dead);
    int size = 0;
    if (is_filled) mpi_.Get_count(&status, mpi_.byte, &size);
    const auto deliver = [&](bytes_view frame, frame_kind kind) { sink.on_frame(source, frame, kind); };
    if (!batch::unpack({oldest.bytes->data(), index(size)}, deliver))
      sink.on_corrupt_message(source, "a frame is cut short");
    post(oldest);
    oldest_receive_ = (oldest_receive_ + 1) % receives_.size();
    return true;
  }

  bool finish_batches() {
    for (batch_in_flight& sent : batches_in_flight_) {
      if (!is_done(sent.request)) continue;
      --links_[index(sent.peer)].batches_in_flight;
      recycle(std::move(sent.bytes));
    }
    return std::erase_if(batches_in_flight_, [](const batch_in_flight& sent) { return !sent.bytes; }) != 0;
  }

  bool finish_bulk() {
    // Each test costs a turn of MPI's progress engine, so a poll looks at a few and leaves the rest to the next.
    constexpr std::size_t tests_per_poll = 8;
    bool finished = false;
    for (std::size_t left = std::min(tests_per_poll, bulk_in_flight_.size()); left != 0; --left) {
      bulk_in_flight& transfer = bulk_in_flight_.front();
      for (; transfer.parts_done < transfer.parts.size(); ++transfer.parts_done) {
        const outcome result = test(transfer.parts[transfer.parts_done]);
        if (result == outcome::pending) break;
        if (result == outcome::failed) transfer.succeeded = false;
      }
      if (transfer.parts_done < transfer.parts.size()) {
        bulk_in_flight_.splice(bulk_in_flight_.end(), bulk_in_flight_, bulk_in_flight_.begin());
        continue;
      }
      const bulk_in_flight over = std::move(transfer);
      bulk_in_flight_.pop_front();
      over.done(over.succeeded);
      finished = true;
    }
    return finished;
  }

  enum class outcome : std::uint8_t { pending, done, failed };

  outcome test(MPI_Request& request, MPI_Status* status = MPI_STATUS_IGNORE) {
    int done = 0;
    if (succeeded(mpi_.Test(&request, &done, status), "moving a message"))
      return done != 0 ? outcome::done : outcome::pending;
    // A receive from any source is only interrupted by a death.
    return request == mpi_.no_request || done != 0 ? outcome::failed : outcome::pending;
  }

  bool is_done(MPI_Request& request) { return test(request) != outcome::pending; }

  /// Whether `code` is success. The only failure that it does not throw for is a peer's death.
  bool succeeded(int code, const char* doing) {
    if (code == MPI_SUCCESS) return true;
    if (!look_for_deaths()) mpi_.check(code, doing);
    return false;
  }

  /// Returns whether any rank is known to be dead.
  bool look_for_deaths() {
    const std::vector<int> dead = mpi_.failed_ranks(communicator_);
    for (const int rank : dead) {
      if (!std::exchange(links_.at(index(rank)).is_dead, true)) unreported_deaths_.push_back(rank);
    }
    next_look_for_deaths_ = now() + 100ms;
    return !dead.empty();
  }

  /// No message may be left behind for a later communicator to match. A synchronous send ends each link, so a rank
  /// knows that all it sent was received; the barrier tells everyone that every rank knows.
  void close_links() {
    std::vector<MPI_Request> closing_sends;
    for (std::size_t peer = 0; peer < links_.size(); ++peer) {
      if (links_[peer].last_burst == 0 || links_[peer].is_dead) continue;
      MPI_Request closing_send{};
      const int code =
          mpi_.Issend(nullptr, 0, mpi_.byte, static_cast<int>(peer), batch_tag, communicator_, &closing_send);
      if (succeeded(code, "closing")) closing_sends.push_back(closing_send);
    }
    for (MPI_Request& closing_send : closing_sends) drain_until_done(closing_send);
    MPI_Request barrier{};
    if (succeeded(mpi_.Ibarrier(communicator_, &barrier), "closing")) drain_until_done(barrier);
  }

  void drain_until_done(MPI_Request& request) {
    ignoring_sink no_peer;
    while (!is_done(request)) {
      if (!poll(no_peer)) std::this_thread::sleep_for(50us);
    }
  }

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
