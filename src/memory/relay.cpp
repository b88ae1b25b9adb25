#include "memory/relay.hpp"

#include <algorithm>

namespace ferry::detail {
namespace {

constexpr std::size_t relayed_piece_size = std::size_t{4} << 20U;
constexpr std::size_t most_pieces_under_way = 4;

endpoint part_of(endpoint whole, std::size_t offset, std::size_t size) {
  if (whole.is_local) {
    whole.local += offset;
  } else {
    whole.where.offset += offset;
  }
  whole.where.size = size;
  return whole;
}

}  // namespace

void relay::start(const endpoint& from, const endpoint& to, bool is_leg, callback done) {
  if (!is_leg || from.where.size > relayed_piece_size) {
    waiting_.push_back(std::make_shared<journey>(journey{from, to, std::move(done)}));
    start_waiting_pieces();
    return;
  }
  ++legs_under_way_;
  start_piece(std::make_shared<journey>(journey{from, to, [this, done = std::move(done)](const auto& error) {
                                                  --legs_under_way_;
                                                  done(error);
                                                }}));
}

/// A loop rather than recursion, since a short piece may finish at once.
void relay::start_waiting_pieces() {
  if (std::exchange(is_starting_, true)) return;
  while (!waiting_.empty() && pieces_under_way_ < most_pieces_under_way + legs_under_way_) {
    const shared_journey copy = waiting_.front();
    if (copy->has_more) start_piece(copy);
    if (!copy->has_more) waiting_.pop_front();
  }
  is_starting_ = false;
}

void relay::start_piece(const shared_journey& copy) {
  const std::size_t offset = copy->started;
  const std::size_t size = std::min(relayed_piece_size, copy->from.where.size - offset);
  copy->started += size;
  copy->has_more = copy->started < copy->from.where.size;
  ++copy->pieces_under_way;
  ++pieces_under_way_;

  endpoint stop{false, nullptr, {{}, 0, size}};
  try {
    stop.where.buffer = take_stop();
  } catch (...) {
    return finish_piece(copy, {}, std::current_exception());
  }
  const auto arrived = [=, this](const std::exception_ptr& error) { finish_piece(copy, stop.where.buffer, error); };
  start_leg_(part_of(copy->from, offset, size), stop, [=, this](const std::exception_ptr& error) {
    if (error) return arrived(error);
    start_leg_(stop, part_of(copy->to, offset, size), arrived);
  });
}

void relay::finish_piece(const shared_journey& copy, const resource& stop, const std::exception_ptr& error) {
  if (spare_stops_.size() < 2 * most_pieces_under_way && !error) {
    spare_stops_.push_back(stop);
  } else if (stop.slot != 0) {
    buffers_.release(stop);
  }
  if (error && !copy->error) copy->error = error;
  if (error) copy->has_more = false;
  --pieces_under_way_;
  if (--copy->pieces_under_way == 0 && !copy->has_more) std::exchange(copy->done, nullptr)(copy->error);
  start_waiting_pieces();
}

resource relay::take_stop() {
  if (spare_stops_.empty()) return buffers_.allocate_here(relayed_piece_size);
  const resource stop = spare_stops_.back();
  spare_stops_.pop_back();
  return stop;
}

}  // namespace ferry::detail
