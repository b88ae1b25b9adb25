#include "memory/staging.hpp"

namespace ferry::detail {
namespace {

/// A piece is larger only if a single place of the first axis is.
constexpr std::size_t staged_piece_size = std::size_t{4} << 20U;
constexpr std::size_t most_pieces_under_way = 4;

transfer_end slice_of_end(const transfer_end& whole, std::uint64_t first, std::uint64_t count) {
  return {whole.buffer, whole.layout.slice(first, count), whole.is_local, whole.address};
}

}  // namespace

void staging::start(transfer&& wanted) {
  const auto copy = std::make_shared<staged_transfer>(staged_transfer{std::move(wanted)});
  if (copy->is_staging_step) {
    while (copy->has_more) start_piece(copy);
  } else {
    waiting_.push_back(copy);
    start_waiting_pieces();
  }
}

/// A loop rather than recursion, since a short piece may finish at once.
void staging::start_waiting_pieces() {
  if (std::exchange(is_starting_, true)) return;
  while (!waiting_.empty() && pieces_under_way_ < most_pieces_under_way) {
    const shared_transfer copy = waiting_.front();
    if (copy->has_more) start_piece(copy);
    if (!copy->has_more) waiting_.pop_front();
  }
  is_starting_ = false;
}

void staging::start_piece(const shared_transfer& copy) {
  const std::uint64_t length = copy->from.layout.length();
  const std::size_t bytes_per_place = copy->size() != 0 ? copy->size() / length : 1;
  const std::uint64_t first = copy->started;
  const std::uint64_t count = std::max<std::uint64_t>(staged_piece_size / bytes_per_place, 1);
  copy->started = std::min(first + count, length);
  copy->has_more = copy->started < length;
  ++copy->pieces_under_way;
  if (!copy->is_staging_step) ++pieces_under_way_;

  const transfer_end from = slice_of_end(copy->from, first, copy->started - first);
  const transfer_end to = slice_of_end(copy->to, first, copy->started - first);
  transfer_end between{{}, from.layout.packed()};
  try {
    between.buffer = take_buffer(between.layout.size());
  } catch (...) {
    return finish_piece(copy, between, std::current_exception());
  }
  const auto finish = [=, this](const std::exception_ptr& error) { finish_piece(copy, between, error); };
  const auto pass_on = [=, this](const std::exception_ptr& error) {
    if (error) return finish(error);
    start_step_({.from = between, .to = to, .done = finish, .is_staging_step = true});
  };
  start_step_({.from = from, .to = between, .done = pass_on, .is_staging_step = true});
}

void staging::finish_piece(const shared_transfer& copy, const transfer_end& between, const std::exception_ptr& error) {
  if (spare_buffers_.size() < 2 * most_pieces_under_way && !error && between.layout.size() <= staged_piece_size) {
    spare_buffers_.push_back(between.buffer);
  } else if (between.buffer.slot != 0) {
    buffers_.release(between.buffer);
  }
  if (error && !copy->error) copy->error = error;
  if (error) copy->has_more = false;
  if (!copy->is_staging_step) --pieces_under_way_;
  if (--copy->pieces_under_way == 0 && !copy->has_more) std::exchange(copy->done, nullptr)(copy->error);
  start_waiting_pieces();
}

resource staging::take_buffer(std::size_t size) {
  if (spare_buffers_.empty() || size > staged_piece_size) {
    return buffers_.allocate_here(std::max(size, staged_piece_size));
  }
  const resource spare = spare_buffers_.back();
  spare_buffers_.pop_back();
  return spare;
}

}  // namespace ferry::detail
