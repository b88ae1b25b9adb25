// A lock-free queue of frames from one process to another.
//
// A frame starts on a cache line with a word that gives its size and the lap of the ring. The reader polls that
// word, so a small frame crosses as one line, with no shared index. The first word of every other line is zero or
// from the last lap: whoever finishes with a longer frame clears its later lines.
#pragma once

#include "base/bits.hpp"
#include "transport/transport.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>

namespace ferry::detail {

struct ring {
  static constexpr std::size_t line = 64;
  static constexpr std::size_t apart = 128;  ///< Processors fetch lines in pairs.
  static constexpr std::size_t footprint = std::size_t{128} << 10U;
  static constexpr std::size_t capacity = footprint - 2 * apart;
  static constexpr std::size_t header_size = 8;

  // The bits of a frame's first word.
  static constexpr std::uint64_t lap_bits = 3;  ///< 1 and 2 in turn.
  static constexpr std::uint64_t piece_bit = 4;
  static constexpr std::uint64_t skip_bit = 8;  ///< No frame: go on at the start of the ring.
  static constexpr unsigned size_shift = 8;

  static constexpr std::size_t span_of(std::size_t frame_size) { return round_up(header_size + frame_size, line); }

  std::atomic_ref<std::uint64_t> word_at(std::size_t position) {
    return std::atomic_ref(*reinterpret_cast<std::uint64_t*>(&data[position]));
  }

  void clear_later_lines(std::size_t position, std::size_t span) {
    for (std::size_t done = line; done < span; done += line)
      word_at(position + done).store(0, std::memory_order_relaxed);
  }

  alignas(apart) std::atomic<std::uint64_t> bytes_read;  ///< Updated now and then.
  std::atomic<bool> writer_wants_room;
  alignas(apart) std::atomic<bool> watched;  ///< The reader polls this ring without being told to.
  alignas(apart) std::array<std::byte, capacity> data;
};

static_assert(sizeof(ring) == ring::footprint);

/// One end's place in a ring.
struct ring_cursor {
  void advance(std::size_t span) noexcept {
    total += span;
    position += span;
    if (position == ring::capacity) {
      position = 0;
      lap ^= ring::lap_bits;
    }
  }
  [[nodiscard]] std::size_t to_end() const noexcept { return ring::capacity - position; }

  std::size_t position = 0;
  std::uint64_t lap = 1;
  std::uint64_t total = 0;
};

class ring_writer {
 public:
  explicit ring_writer(ring& shared) noexcept : ring_(shared) {}

  /// At least `size` bytes, or none if the reader is too far behind.
  std::span<std::byte> reserve(std::size_t size) noexcept {
    const std::size_t span = ring::span_of(size);
    const std::size_t skipped = span > at_.to_end() ? at_.to_end() : 0;
    if (room() < skipped + ring::span_of(max_frame_size)) [[unlikely]] {
      known_read_ = ring_.bytes_read.load();
      if (room() < skipped + span) return {};
    }
    if (skipped != 0) [[unlikely]] {
      publish(ring::skip_bit, skipped);
    }
    const std::size_t usable = std::min(std::min(room(), at_.to_end()) - ring::header_size, max_frame_size);
    return {&ring_.data[at_.position + ring::header_size], usable};
  }

  void commit(std::size_t size, frame_kind kind) noexcept {
    publish(size << ring::size_shift | (kind == frame_kind::piece ? ring::piece_bit : 0), ring::span_of(size));
  }

  void abandon(std::size_t written) noexcept { ring_.clear_later_lines(at_.position, ring::span_of(written)); }

  [[nodiscard]] ring& shared() const noexcept { return ring_; }

 private:
  [[nodiscard]] std::size_t room() const noexcept {
    return ring::capacity - std::min<std::uint64_t>(at_.total - known_read_, ring::capacity);
  }

  void publish(std::uint64_t word, std::size_t span) noexcept {
    ring_.word_at(at_.position).store(word | at_.lap, std::memory_order_release);
    at_.advance(span);
  }

  ring& ring_;
  ring_cursor at_;
  std::uint64_t known_read_ = 0;
};

class ring_reader {
 public:
  enum class outcome : std::uint8_t {
    read,
    read_and_writer_waits,  ///< The writer asked to be told of the room that this made.
    garbage,
  };

  explicit ring_reader(ring& shared) noexcept : ring_(shared) {}

  [[nodiscard]] bool has_frame() const noexcept {
    return (ring_.word_at(at_.position).load() & ring::lap_bits) == at_.lap;
  }

  /// After `has_frame`: calls `consume(bytes_view, frame_kind)` on the frame where it lies, unless it is a skip.
  template <class Consumer>
  outcome read(Consumer consume) {
    const std::uint64_t word = ring_.word_at(at_.position).load(std::memory_order_relaxed);
    std::size_t span = at_.to_end();
    if ((word & ring::skip_bit) == 0) [[likely]] {
      const std::size_t size = word >> ring::size_shift;
      if (size > max_frame_size || ring::span_of(size) > span) return outcome::garbage;
      span = ring::span_of(size);
      consume(bytes_view(&ring_.data[at_.position + ring::header_size], size),
              (word & ring::piece_bit) != 0 ? frame_kind::piece : frame_kind::whole);
    }
    ring_.clear_later_lines(at_.position, span);
    at_.advance(span);
    return at_.total - reported_ < report_interval ? outcome::read : report_progress();
  }

  [[nodiscard]] ring& shared() const noexcept { return ring_; }

 private:
  /// Small enough that a drained ring always has room for a skip and the largest frame.
  static constexpr std::size_t report_interval = ring::capacity / 8;
  static_assert(report_interval + 2 * ring::span_of(max_frame_size) <= ring::capacity);

  outcome report_progress() noexcept {
    reported_ = at_.total;
    ring_.bytes_read.store(reported_);
    const bool writer_waits = ring_.writer_wants_room.load() && ring_.writer_wants_room.exchange(false);
    return writer_waits ? outcome::read_and_writer_waits : outcome::read;
  }

  ring& ring_;
  ring_cursor at_;
  std::uint64_t reported_ = 0;
};

}  // namespace ferry::detail
