#include "transport/shm_transport.hpp"

#include <bit>

namespace ferry::detail {
namespace {

constexpr std::size_t pair_size = 2 * sizeof(ring);

std::size_t place_of(const std::vector<int>& ranks, int rank) {
  return static_cast<std::size_t>(std::find(ranks.begin(), ranks.end(), rank) - ranks.begin());
}

/// The number of pairs, a member with itself included, among `members` processes.
std::size_t pair_count(std::size_t members) { return members * (members + 1) / 2; }

std::size_t signal_areas_size(std::size_t members) {
  return round_up(members * sizeof(signal_area), shared_file::granule);
}

template <class Visitor>
void for_each_set_bit(std::uint64_t bits, Visitor visit) {
  for (; bits != 0; bits &= bits - 1) visit(index(std::countr_zero(bits)));
}

}  // namespace

std::size_t shm_transport::area_size(std::size_t members) {
  return signal_areas_size(members) + pair_count(members) * pair_size;
}

shm_transport::shm_transport(const shared_file& file, std::uint64_t area, std::vector<int> ranks, int own_rank,
                             int job_size)
    : file_(file),
      area_(area),
      ranks_(std::move(ranks)),
      own_place_(place_of(ranks_, own_rank)),
      signal_areas_(file.map(area, signal_areas_size(ranks_.size()))),
      own_(signal_areas_.as<signal_area>() + own_place_),
      links_(index(job_size)) {}

shm_link& shm_transport::connect(int peer) {
  const std::size_t place = place_of(ranks_, peer);
  const auto [low, high] = std::minmax(place, own_place_);
  mapping rings = file_.map(area_ + signal_areas_.size() + (pair_count(high) + low) * pair_size, pair_size);
  ring& out = rings.as<ring>()[own_place_ > place ? 1 : 0];
  ring& in = rings.as<ring>()[own_place_ < place ? 1 : 0];
  signal_area& theirs = signal_areas_.as<signal_area>()[place];
  links_[index(peer)] = std::make_unique<shm_link>(
      shm_link{ring_writer(out), ring_reader(in), theirs, own_place_, peer, std::move(rings)});
  return *links_[index(peer)];
}

std::span<std::byte> shm_transport::reserve(int peer, std::size_t size) {
  ring_writer& out = link_to(peer).out;
  return out.knows_of_room(size) || out.find_room(size) ? out.room() : std::span<std::byte>();
}

bool shm_transport::commit(int peer, std::size_t size, frame_kind kind) {
  links_[index(peer)]->commit(size, kind);
  return true;
}

bool shm_transport::poll(frame_sink& sink) {
  review();
  // One frame per ring: a look at the next line can be a cache miss, which the frame in hand should not wait for.
  bool found = false;
  for (shm_link* from : watched_) {
    if (!from->in.has_frame() || from->broken) continue;
    const auto outcome =
        from->in.read([&](bytes_view frame, frame_kind kind) { sink.on_frame(from->rank, frame, kind); });
    from->busy_lately = true;
    if (outcome == ring_reader::outcome::read_and_writer_waits) from->theirs.arrivals.ring();
    from->broken = outcome == ring_reader::outcome::garbage;
    if (from->broken) sink.on_corrupt_message(from->rank, "a frame is larger than its ring allows");
    found = true;
  }
  return found;
}

void shm_transport::watch_flagged_rings() {
  for_each_set_bit(own_->flagged_words.exchange(0), [this](std::size_t word) {
    for_each_set_bit(own_->flagged_rings[word].exchange(0), [this, word](std::size_t bit) {
      const std::size_t place = word * signal_area::flags_per_word + bit;
      if (place >= ranks_.size()) return;
      shm_link& from = link_to(ranks_[place]);
      from.busy_lately = true;
      if (!from.in.shared().watched.exchange(true)) watched_.push_back(&from);
    });
  });
}

void shm_transport::stop_watching_quiet_rings() {
  std::erase_if(watched_, [](shm_link* from) {
    if (std::exchange(from->busy_lately, false)) return false;
    from->in.shared().watched = false;
    if (!from->in.has_frame()) return true;
    from->in.shared().watched = true;
    return false;
  });
}

}  // namespace ferry::detail
