#include "global/mover.hpp"

#include "global/array_state.hpp"
#include "global/pieces.hpp"
#include "global/question.hpp"
#include "global/service.hpp"

#include <deque>

namespace ferry::detail {
namespace {

/// Small enough to stay in the cache between being packed and being sent.
constexpr std::size_t piece_size = std::size_t{256} << 10U;
constexpr std::size_t most_pieces_in_flight = 8;

/// An array, or local memory that is taken for an array of one part.
class moved_side {
 public:
  explicit moved_side(const global_view& view)
      : array_(&global_state::of(view)), shape_(array_->shape), chosen_(view.chosen) {}

  moved_side(const local_elements& local, std::size_t element_size)
      : local_(local), shape_(geometry::undivided(local.extents, element_size)), chosen_(shape_.everything()) {}

  [[nodiscard]] selected_elements elements() const noexcept { return {shape_, chosen_}; }
  [[nodiscard]] std::size_t element_size() const noexcept { return shape_.element_size; }
  [[nodiscard]] const resource& block(std::size_t part) const noexcept { return array_->blocks[part]; }

  /// Null if it is on another node.
  [[nodiscard]] std::byte* memory(std::size_t part) const {
    return array_ != nullptr ? array_->reach(part) : local_.data;
  }

  [[nodiscard]] pattern pattern_of(std::size_t part, const run_lists& runs, std::size_t matched_run::* side) const {
    const part_storage storage = array_ != nullptr ? shape_.storage_of(part) : part_storage{0, local_.pitches};
    return pattern::of(runs, side, storage, chosen_.steps, shape_.element_size);
  }

 private:
  global_state* array_ = nullptr;
  local_elements local_;
  geometry shape_;
  selection chosen_;
};

/// One side of each piece must be on this node.
class mover {
 public:
  mover(const moved_side& from, const moved_side& to) : from_(from), to_(to), runtime_(runtime_context::current()) {}

  void move(std::optional<std::size_t> only_to_part) {
    if (has_pending_writes) {
      const runtime_guard writes_arrive_first(runtime_lock);
      service_of(runtime_).writes.send_all();
    }
    const std::size_t most_elements = std::min(piece_size / from_.element_size(), piece_size / sizeof(double));
    for_each_piece(from_.elements(), to_.elements(), only_to_part, most_elements,
                   [this](const piece& next) { move_piece(next); });
    while (!in_flight_.empty()) finish_oldest();
  }

 private:
  struct far_piece {
    question asked;
    std::byte* memory = nullptr;  ///< Where the answer goes, for a read.
    pattern destination{};
  };

  void move_piece(const piece& next) {
    const pattern source = from_.pattern_of(next.from_part, next.runs, &matched_run::from);
    pattern destination = to_.pattern_of(next.to_part, next.runs, &matched_run::to);
    const std::byte* const from = from_.memory(next.from_part);
    std::byte* const to = to_.memory(next.to_part);
    if (from != nullptr && to != nullptr) {
      copy_elements(from, source, to, destination);
      return serve_others();
    }
    if (in_flight_.size() == most_pieces_in_flight) finish_oldest();
    memory_writer message;
    message.extend(encoded_size<access_pattern>);
    const resource& block = from == nullptr ? from_.block(next.from_part) : to_.block(next.to_part);
    write_value(message, block);
    write_value(message, from == nullptr ? source : destination);
    if (from != nullptr) copy_elements(from, source, message.extend(source.size()), source.packed());
    question asked = ask(block.owner.id(), from == nullptr ? false : true, message);
    in_flight_.push_back({std::move(asked), to, std::move(destination)});
  }

  question ask(int rank, bool is_write, writer& message) {
    const runtime_guard lock(runtime_lock);
    question asked(runtime_, rank);
    write_message_at(message.data(), access_pattern{asked.number(), is_write});
    runtime_.messages.net().send(rank, message, urgency::prompt);
    runtime_.messages.net().flush();
    return asked;
  }

  void finish_oldest() {
    far_piece& oldest = in_flight_.front();
    if (oldest.memory == nullptr) {
      oldest.asked.answer();
    } else {
      const bytes_view elements = oldest.asked.answer(oldest.destination.size());
      copy_elements(elements.data(), oldest.destination.packed(), oldest.memory, oldest.destination);
    }
    in_flight_.pop_front();
  }

  /// Processes of other nodes may be doing the same, and asking this one.
  void serve_others() {
    if (runtime_.job.mpi == nullptr) return;
    const runtime_guard lock(runtime_lock);
    runtime_.progress.look_for_news();
  }

  const moved_side& from_;
  const moved_side& to_;
  runtime_context& runtime_;
  std::deque<far_piece> in_flight_;
};

}  // namespace

void read_global(const global_view& from, const local_elements& to) {
  const moved_side array(from);
  mover(array, moved_side(to, array.element_size())).move(std::nullopt);
}

void write_global(const local_elements& from, const global_view& to) {
  const moved_side array(to);
  mover(moved_side(from, array.element_size()), array).move(std::nullopt);
}

void fill_own_part(const global_view& from, const global_view& to) {
  const std::optional<std::size_t> own = global_state::of(to).own_part();
  if (own) mover(moved_side(from), moved_side(to)).move(own);
}

}  // namespace ferry::detail
