#include "transport/shm/ring.hpp"

#include <algorithm>

namespace ferry::detail {
namespace {

/// Small enough that a drained ring always has room for a skip and the largest frame.
constexpr std::size_t report_interval = std::size_t{16} << 10U;
static_assert(report_interval + 2 * ring::span_of(max_frame_size) <= ring::capacity);

}  // namespace

std::uint64_t ring_end::bytes_passed() const noexcept { return earlier_laps_ + ring::capacity - to_end(); }

void ring_end::wrap_if_at_end() noexcept {
  if (to_end() != 0) return;
  limit_ = next_ = ring_.data.data();
  lap_ ^= ring::lap_bits;
  earlier_laps_ += ring::capacity;
}

bool ring_writer::find_room(std::size_t size) noexcept {
  wrap_if_at_end();
  const std::size_t span = ring::span_of(size);
  const std::size_t skipped = span > to_end() ? to_end() : 0;
  const std::uint64_t unread = bytes_passed() - ring_.bytes_read.load();
  if (unread > ring::capacity - skipped - span) return false;
  if (skipped != 0) {
    publish(ring::skip_bit, skipped);
    wrap_if_at_end();
  }
  const std::size_t free = (ring::capacity - skipped - unread) / ring::line * ring::line;
  limit_ = next_ + std::min({free, to_end(), ring::span_of(max_frame_size)});
  return true;
}

ring_reader::outcome ring_reader::report_progress() noexcept {
  wrap_if_at_end();
  limit_ = next_ + std::min(report_interval, to_end());
  ring_.bytes_read.store(bytes_passed());
  const bool writer_waits = ring_.writer_wants_room.load() && ring_.writer_wants_room.exchange(false);
  return writer_waits ? outcome::read_and_writer_waits : outcome::read;
}

}  // namespace ferry::detail
