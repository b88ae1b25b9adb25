#include "transport/mpi/mpi_transport.hpp"

#include <algorithm>
#include <thread>

namespace ferry::detail {
namespace {

constexpr int max_batches_in_flight = 8;
constexpr std::size_t max_spare_batches = 16;
constexpr duration burst_gap = 50us;
constexpr std::size_t max_bulk_part = std::size_t{1} << 30U;  // MPI counts in int.

/// Leaves the bytes untouched, so that a batch costs only the pages that it fills.
std::unique_ptr<batch> new_batch() { return std::unique_ptr<batch>(new batch); }

class ignoring_sink final : public frame_sink {
  void on_frame(int /*source*/, bytes_view /*frame*/, frame_kind /*kind*/) override {}
  void on_garbage(int /*source*/, const char* /*what_is_wrong*/) override {}
  void on_death(int /*peer*/) override {}
};

}  // namespace

mpi_transport::mpi_transport(const mpi_library& mpi, MPI_Comm communicator, int job_size)
    : mpi_(mpi), communicator_(communicator), links_(index(job_size)) {
  for (posted_receive& receive : receives_) {
    receive.bytes = new_batch();
    post(receive);
  }
}

std::span<std::byte> mpi_transport::reserve(int peer, std::size_t size) {
  link& to = links_[index(peer)];
  if (to.filling) {
    const std::span<std::byte> room = to.filling->reserve(size);
    if (!room.empty() || !try_send(peer)) return room;
  }
  if (spare_batches_.empty()) spare_batches_.push_back(new_batch());
  to.filling = std::move(spare_batches_.back());
  spare_batches_.pop_back();
  return to.filling->reserve(size);
}

bool mpi_transport::commit(int peer, std::size_t size, frame_kind kind) {
  link& to = links_[index(peer)];
  to.filling->commit(size, kind);
  const bool continues_burst = to.last_burst == burst_ && (to.is_kept_back || now() - to.last_sent < burst_gap);
  if (kind == frame_kind::whole && !continues_burst && try_send(peer)) return to.batches_in_flight == 0;
  if (!std::exchange(to.is_kept_back, true)) kept_back_.push_back(peer);
  return false;
}

void mpi_transport::flush() {
  std::erase_if(kept_back_, [this](int peer) {
    if (!try_send(peer)) return false;
    links_[index(peer)].is_kept_back = false;
    return true;
  });
  ++burst_;
}

bool mpi_transport::try_send(int peer) {
  link& to = links_[index(peer)];
  if (!to.filling || to.filling->size() == 0) return true;
  if (to.batches_in_flight == max_batches_in_flight) return false;

  batch_in_flight sent{{}, peer, std::move(to.filling)};
  const auto count = static_cast<int>(sent.bytes->size());
  const bool is_on_its_way = !to.is_dead && succeeded(mpi_.Isend(sent.bytes->data(), count, mpi_.byte, peer, batch_tag,
                                                                 communicator_, &sent.request),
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

void mpi_transport::recycle(std::unique_ptr<batch> bytes) {
  bytes->clear();
  if (spare_batches_.size() < max_spare_batches) spare_batches_.push_back(std::move(bytes));
}

bool mpi_transport::succeeded(int code, const char* doing) {
  if (code == MPI_SUCCESS) return true;
  if (!look_for_deaths()) mpi_.check(code, doing);
  return false;
}

bool mpi_transport::look_for_deaths() {
  const std::vector<int> dead = mpi_.failed_ranks(communicator_);
  for (const int rank : dead) {
    if (!std::exchange(links_.at(index(rank)).is_dead, true)) unreported_deaths_.push_back(rank);
  }
  next_look_for_deaths_ = now() + 100ms;
  return !dead.empty();
}

mpi_transport::outcome mpi_transport::test(MPI_Request& request, MPI_Status* status) {
  int done = 0;
  if (succeeded(mpi_.Test(&request, &done, status), "moving a message"))
    return done != 0 ? outcome::done : outcome::pending;
  // A receive from any source is only interrupted by a death.
  return request == mpi_.no_request || done != 0 ? outcome::failed : outcome::pending;
}

bool mpi_transport::poll(frame_sink& sink) {
  bool happened = receive_batch(sink);
  if (!batches_in_flight_.empty()) happened |= finish_batches();
  if (!bulk_in_flight_.empty()) happened |= finish_bulk();
  // A death does not always interrupt a receive from any source.
  if (mpi_.acknowledge_failures != nullptr && now() >= next_look_for_deaths_) look_for_deaths();
  for (; !unreported_deaths_.empty(); unreported_deaths_.pop_back()) sink.on_death(unreported_deaths_.back());
  return happened;
}

void mpi_transport::post(posted_receive& receive) {
  mpi_.check(mpi_.Irecv(receive.bytes->data(), batch::capacity, mpi_.byte, MPI_ANY_SOURCE, batch_tag, communicator_,
                        &receive.request),
             "posting a receive");
}

bool mpi_transport::receive_batch(frame_sink& sink) {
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
  if (!batch::unpack({oldest.bytes->data(), index(size)}, deliver)) sink.on_garbage(source, "a frame is cut short");
  post(oldest);
  oldest_receive_ = (oldest_receive_ + 1) % receives_.size();
  return true;
}

bool mpi_transport::finish_batches() {
  for (batch_in_flight& sent : batches_in_flight_) {
    if (!is_done(sent.request)) continue;
    --links_[index(sent.peer)].batches_in_flight;
    recycle(std::move(sent.bytes));
  }
  return std::erase_if(batches_in_flight_, [](const batch_in_flight& sent) { return !sent.bytes; }) != 0;
}

template <class Post>
void mpi_transport::start_bulk(std::size_t size, callback done, Post post) {
  flush();  // The peer posts its half when it reads the frame that announces this one.
  bulk_in_flight& transfer = bulk_in_flight_.emplace_back(bulk_in_flight{{}, std::move(done)});
  for (std::size_t offset = 0; offset < size; offset += max_bulk_part) {
    const auto count = static_cast<int>(std::min(max_bulk_part, size - offset));
    MPI_Request part{};
    transfer.succeeded = transfer.succeeded && succeeded(post(offset, count, &part), "starting a copy");
    if (transfer.succeeded) transfer.parts.push_back(part);
  }
}

void mpi_transport::send_bulk(int peer, stream which, bytes_view bytes, callback done) {
  start_bulk(bytes.size(), std::move(done), [&](std::size_t offset, int count, MPI_Request* request) {
    return mpi_.Isend(bytes.data() + offset, count, mpi_.byte, peer, tag_of(which), communicator_, request);
  });
}

void mpi_transport::receive_bulk(int peer, stream which, std::span<std::byte> bytes, callback done) {
  start_bulk(bytes.size(), std::move(done), [&](std::size_t offset, int count, MPI_Request* request) {
    return mpi_.Irecv(bytes.data() + offset, count, mpi_.byte, peer, tag_of(which), communicator_, request);
  });
}

bool mpi_transport::finish_bulk() {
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

attention mpi_transport::needs() const noexcept {
  if (!bulk_in_flight_.empty()) return attention::constant;
  return kept_back_.empty() && batches_in_flight_.empty() ? attention::periodic : attention::soon;
}

void mpi_transport::drain_until_done(MPI_Request& request) {
  ignoring_sink no_peer;
  while (!is_done(request)) {
    if (!poll(no_peer)) std::this_thread::sleep_for(50us);
  }
}

void mpi_transport::close() {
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

/// No message may be left behind for a later communicator to match. A synchronous send ends each link, so a rank
/// knows that all it sent was received; the barrier tells everyone that every rank knows.
void mpi_transport::close_links() {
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

}  // namespace ferry::detail
