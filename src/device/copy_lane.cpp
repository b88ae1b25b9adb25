#include "device/copy_lane.hpp"

#include "base/background_thread.hpp"
#include "base/bits.hpp"
#include "base/machine.hpp"
#include "device/device_pacer.hpp"

#include <algorithm>

namespace ferry::detail {
namespace {

constexpr std::size_t chunk_size = std::size_t{4} << 20U;
constexpr std::size_t chunk_count = 4;
constexpr std::size_t least_share = std::size_t{128} << 10U;  ///< Worth another thread.
constexpr int most_packers = 8;
constexpr std::size_t most_steps_in_flight = 256;

/// A copy of a few megabytes is cut finer, so that it has a pipeline too.
std::size_t staged_step_for(std::size_t copy_size) {
  return std::clamp(round_up(copy_size / chunk_count, least_share), 2 * least_share, chunk_size);
}

}  // namespace

void copy_lane::submit(order next) {
  {
    const std::lock_guard lock(mutex_);
    if (!thread_.joinable()) thread_ = start_background_thread("ferry-gpu-copy", [this] { run(); });
    waiting_.push_back(std::move(next));
    has_waiting_ = true;
  }
  bell_.ring();
}

void copy_lane::stop() {
  stopping_ = true;
  bell_.ring();
  if (thread_.joinable()) thread_.join();
}

void copy_lane::run() {
  device_pacer pace(driver_.eager_time());
  while (!stopping_ || has_waiting_ || !begun_.empty()) {
    bool worked = issue_step();
    worked |= retire_steps();
    worked |= report_finished();
    if (worked) {
      pace.reset();
    } else if (!begun_.empty()) {
      pace.pause(bell_, [] { return false; });
    } else {
      spin_then_sleep(bell_, [this] { return has_waiting_ || stopping_; });
    }
  }
}

bool copy_lane::issue_step() {
  if (begun_.empty() || begun_.back().issued == begun_.back().what.size()) return begin_next_order();
  progress& copy = begun_.back();
  const bool lacks_chunk = copy.is_staged && free_chunks_.empty() && chunks_made_ == chunk_count;
  if (lacks_chunk && !copy.error) return false;
  try {
    if (!copy.error) issue(copy);
  } catch (...) {
    copy.error = std::current_exception();
  }
  if (copy.error) copy.issued = copy.what.size();
  return true;
}

bool copy_lane::begin_next_order() {
  if (!has_waiting_ || in_flight_.size() >= most_steps_in_flight) return false;
  {
    const std::lock_guard lock(mutex_);
    begun_.push_back({std::move(waiting_.front())});
    waiting_.pop_front();
    has_waiting_ = !waiting_.empty();
  }
  try {
    prepare(begun_.back());
  } catch (...) {
    begun_.back().error = std::current_exception();
  }
  return true;
}

void copy_lane::prepare(progress& copy) {
  if (!queue_) queue_ = driver_.make_queue();
  if (copy.what.prepare) copy.what.prepare(copy.what);
  if (way_ == direction::between_devices) return;
  const strided_bytes& host_side = way_ == direction::to_device ? copy.what.from : copy.what.to;
  copy.is_staged = !host_side.is_dense() || driver_.classify(host_side.data) == memory_kind::pageable ||
                   driver_.classify(host_side.data + host_side.size() - 1) == memory_kind::pageable;
}

void copy_lane::issue(progress& copy) {
  const order& what = copy.what;
  step next{&copy, 0, copy.issued, what.size() - copy.issued, nullptr};
  if (copy.is_staged) {
    next.size = std::min(next.size, staged_step_for(what.size()));
    next.chunk = take_chunk();
  }
  // Noted first, so that its chunk comes back even if the driver fails.
  step& noted = in_flight_.emplace_back(next);
  ++copy.steps_in_flight;
  copy.issued += next.size;

  if (what.bounce_buffer) {
    queue_->copy(what.bounce_buffer.get(), what.from.data, what.size());
    queue_->copy(what.to.data, what.bounce_buffer.get(), what.size());
  } else {
    if (copy.is_staged && way_ == direction::to_device) move_on_host(next);
    move_on_device(next);
  }
  noted.mark = queue_->mark();
}

void copy_lane::move_on_device(const step& part) {
  const order& what = part.of->what;
  if (part.chunk != nullptr) {
    const bool is_inward = way_ == direction::to_device;
    const auto move_block = [&](const strided_bytes& block, std::size_t offset) {
      const strided_bytes staged = block.packed_at(part.chunk + (offset - part.offset));
      queue_->copy_rows(is_inward ? block : staged, is_inward ? staged : block);
    };
    return (is_inward ? what.to : what.from).for_each_block(part.offset, part.size, move_block);
  }
  const auto move_plane = [&](const strided_bytes& to, const strided_bytes& from) {
    if (what.peer != nullptr) return driver_.copy_from(*what.peer, *queue_, to, from);
    queue_->copy_rows(to, from);
  };
  if (what.to.is_dense() && what.from.is_dense()) {
    return move_plane(strided_bytes::of({what.to.data, what.size()}), strided_bytes::of({what.from.data, what.size()}));
  }
  for (std::size_t plane = 0; plane < what.from.planes; ++plane)
    move_plane(what.to.plane(plane), what.from.plane(plane));
}

std::byte* copy_lane::take_chunk() {
  if (!free_chunks_.empty()) return take_last(free_chunks_);
  std::byte* const fresh = driver_.allocate_page_locked(chunk_size);
  ++chunks_made_;
  return fresh;
}

/// One at a time, so that an emptied chunk is in flight again before the next is emptied.
bool copy_lane::retire_steps() {
  if (in_flight_.empty()) return false;
  try {
    if (in_flight_.front().mark > queue_->reached()) return false;
  } catch (...) {
    for (step& each : in_flight_) {
      if (!each.of->error) each.of->error = std::current_exception();
      each.mark = 0;
    }
  }
  const step done = in_flight_.front();
  in_flight_.pop_front();
  --done.of->steps_in_flight;
  if (done.chunk == nullptr) return true;
  if (way_ == direction::from_device && !done.of->error) move_on_host(done);
  free_chunks_.push_back(done.chunk);
  return true;
}

bool copy_lane::report_finished() {
  if (begun_.empty() || begun_.front().issued != begun_.front().what.size() || begun_.front().steps_in_flight != 0) {
    return false;
  }
  progress finished = std::move(begun_.front());
  begun_.pop_front();
  finished.what.bounce_buffer.reset();
  finished.what.done(finished.error);
  return true;
}

void copy_lane::move_on_host(const step& part) {
  const std::span<std::byte> chunk(part.chunk, part.size);
  const auto move_range = [&](std::size_t start, std::size_t size) noexcept {
    if (way_ == direction::to_device) return pack(part.of->what.from, part.offset + start, chunk.subspan(start, size));
    unpack(chunk.subspan(start, size), part.of->what.to, part.offset + start);
  };
  if (part.size < 2 * least_share) return move_range(0, part.size);

  if (!packers_) packers_ = std::make_unique<thread_team>("ferry-stage", index(std::min(usable_cores(), most_packers)));
  const std::size_t shares = std::min(packers_->size(), part.size / least_share);
  const std::size_t share = round_up((part.size + shares - 1) / shares, 4096);
  packers_->run(shares, [&](std::size_t number) noexcept {
    const std::size_t start = std::min(number * share, part.size);
    move_range(start, std::min(share, part.size - start));
  });
}

}  // namespace ferry::detail
