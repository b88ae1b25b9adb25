// A lock-free queue of frames from one process to another.
//
// A frame starts on a cache line with a word that gives its size and the lap of the ring. The reader polls that
// word, so a small frame crosses as one line, with no shared index. The first word of every other line is zero or
// from the last lap: whoever finishes with a longer frame clears its later lines.
#pragma once

#include "base/bits.hpp"
#include "transport/transport.hpp"

#include <array>
#include <atomic>
#include <cstdint>

#define PFW 4
#define PFR 2
namespace ferry::detail {

struct ring {
  static constexpr std::size_t line = 64;
  static constexpr std::size_t apart = 128;  ///< Processors fetch lines in pairs.
  static constexpr std::size_t footprint = std::size_t{128} << 10U;
  static constexpr std::size_t capacity = footprint - 2 * apart;
  static constexpr std::size_t header_size = 8;

  /// The largest frame that fits one line.
  static constexpr std::size_t one_line_frame = line - header_size;

  // The bits of a frame's first word.
  static constexpr std::uint64_t lap_bits = 3;  ///< 1 and 2 in turn.
  static constexpr std::uint64_t piece_bit = 4;
  static constexpr std::uint64_t skip_bit = 8;  ///< No frame: go on at the start of the ring.
  static constexpr unsigned size_shift = 8;

  static constexpr std::size_t span_of(std::size_t frame_size) { return round_up(header_size + frame_size, line); }

  static std::atomic_ref<std::uint64_t> word_at(std::byte* place) {
    return std::atomic_ref(*reinterpret_cast<std::uint64_t*>(place));
  }

  static void clear_later_lines(std::byte* frame, std::size_t span) {
    for (std::size_t done = line; done < span; done += line) word_at(frame + done).store(0, std::memory_order_relaxed);
  }

  alignas(apart) std::atomic<std::uint64_t> bytes_read;  ///< Updated now and then.
  std::atomic<bool> writer_wants_room;
  alignas(apart) std::atomic<bool> watched;  ///< The reader polls this ring without being told to.
  alignas(apart) std::array<std::byte, capacity> data;
};

static_assert(sizeof(ring) == ring::footprint);
static_assert(ring::span_of(max_frame_size) == ring::header_size + max_frame_size);

/// One end's place in a ring.
class ring_end {
 public:
  [[nodiscard]] ring& shared() const noexcept { return ring_; }

 protected:
  explicit ring_end(ring& shared) noexcept : next_(shared.data.data()), limit_(next_), ring_(shared) {}

  [[nodiscard]] std::size_t to_end() const noexcept;
  [[nodiscard]] std::uint64_t bytes_passed() const noexcept;
  void wrap_if_at_end() noexcept;

  std::byte* next_;
  std::byte* limit_;  ///< How far `next_` may go before there is more to do than to move it.
  std::uint64_t lap_ = 1;
  ring& ring_;

 private:
  std::uint64_t earlier_laps_ = 0;  ///< In bytes.
};

class ring_writer : public ring_end {
 public:
  explicit ring_writer(ring& shared) noexcept : ring_end(shared) {}

  /// Whether `room()` is at least `size` bytes, going by what is known of the reader.
  [[nodiscard]] bool knows_of_room(std::size_t size) const noexcept {
    return ring::span_of(size) <= static_cast<std::size_t>(limit_ - next_);
  }

  /// The same after asking the reader, and skipping the end of the ring if that is too short.
  bool find_room(std::size_t size) noexcept;

  [[nodiscard]] std::span<std::byte> room() const noexcept { return {next_ + ring::header_size, limit_}; }

  void commit(std::size_t size, frame_kind kind) noexcept {
    publish(size << ring::size_shift | (kind == frame_kind::piece ? ring::piece_bit : 0), ring::span_of(size));
    prefetch_for_writing(next_ + PFW * ring::line);
  }

  void abandon(std::size_t written) noexcept { ring::clear_later_lines(next_, ring::span_of(written)); }

 private:
  static void prefetch_for_writing(const std::byte* place) noexcept {
#if defined(__x86_64__)
    asm volatile("prefetchw (%0)" : : "r"(place));  // The builtin is a plain prefetch without -mprfchw.
#else
    __builtin_prefetch(place, 1);
#endif
  }

  void publish(std::uint64_t word, std::size_t span) noexcept {
    ring::word_at(std::exchange(next_, next_ + span)).store(word | lap_, std::memory_order_release);
  }
};

class ring_reader : public ring_end {
 public:
  enum class outcome : std::uint8_t {
    read,
    read_and_writer_waits,  ///< The writer asked to be told of the room that this made.
    garbage,
  };

  explicit ring_reader(ring& shared) noexcept : ring_end(shared) {}

  [[nodiscard]] bool has_frame() const noexcept { return (ring::word_at(next_).load() & ring::lap_bits) == lap_; }

  /// The next frame if it is whole and fits one line, else nothing. The whole line may be read.
  [[nodiscard]] bytes_view peek_short() const noexcept {
    constexpr std::uint64_t flag_bits = (1U << ring::size_shift) - 1;
    const std::uint64_t word = ring::word_at(next_).load(std::memory_order_acquire);
    const std::size_t size = word >> ring::size_shift;
    if ((word & flag_bits) != lap_ || size > ring::one_line_frame) return {};
    return {next_ + ring::header_size, size};
  }

  outcome pop_short() noexcept { return advance(ring::line); }

  void prefetch() const noexcept { __builtin_prefetch(next_ + PFR * ring::line); }

  /// After `has_frame`: calls `consume(bytes_view, frame_kind)` on the frame where it lies, unless it is a skip.
  template <class Consumer>
  outcome read(Consumer consume) {
    const std::uint64_t word = ring::word_at(next_).load(std::memory_order_relaxed);
    std::size_t span = to_end();
    if ((word & ring::skip_bit) == 0) [[likely]] {
      const std::size_t size = word >> ring::size_shift;
      if (size > max_frame_size || ring::span_of(size) > span) return outcome::garbage;
      span = ring::span_of(size);
      consume(bytes_view(next_ + ring::header_size, size), (word & ring::piece_bit) != 0 ? frame_kind::piece : frame_kind::whole);
    }
    ring::clear_later_lines(next_, span);
    return advance(span);
  }

 private:
  outcome advance(std::size_t span) noexcept {
    next_ += span;
    return next_ < limit_ ? outcome::read : report_progress();
  }

  outcome report_progress() noexcept;
};

inline std::size_t ring_end::to_end() const noexcept {
  return ring::capacity - static_cast<std::size_t>(next_ - ring_.data.data());
}

}  // namespace ferry::detail
