#include "base/bits.hpp"
#include "base/text.hpp"
#include "runtime/sync/runtime_lock.hpp"

#include <ferry/when.hpp>

#include <algorithm>
#include <array>
#include <iterator>

namespace ferry::detail {

class when_state::branch final : public listener {
 public:
  void notify() noexcept override { owner->note_done(static_cast<std::size_t>(this - owner->branches_)); }

  when_state* owner = nullptr;
  completion* input = nullptr;
};

when_state::when_state(std::span<completion* const> inputs, std::size_t needed)
    : branches_(new branch[inputs.size()]), count_(inputs.size()), needed_(needed) {
  for (std::size_t i = 0; i < count_; ++i) {
    branches_[i].owner = this;
    branches_[i].input = inputs[i];
  }
}

when_state::~when_state() { delete[] branches_; }

void when_state::start() noexcept {
  const runtime_guard lock(runtime_lock);
  if (needed_ == 0) complete_locked();
  for (std::size_t i = 0; i < count_ && needed_ != 0; ++i) {
    if (branches_[i].input != nullptr && branches_[i].input->is_done()) note_done(i);
  }
  for (std::size_t i = 0; i < count_ && needed_ != 0; ++i) {
    if (branches_[i].input != nullptr && !branches_[i].input->is_done()) branches_[i].input->add_listener(branches_[i]);
  }
}

void when_state::list_unfinished_branches(std::vector<completion*>& inputs) const {
  for (std::size_t i = 0; i < count_; ++i) {
    if (!branches_[i].input->is_done()) inputs.push_back(branches_[i].input);
  }
}

void when_state::note_done(std::size_t input) noexcept {
  if (--needed_ != 0) return;
  deciding_input_ = input;
  for (std::size_t i = 0; i < count_; ++i) branches_[i].leave();
  complete_in_turn();
}

/// A loop rather than recursion, since one when_state may decide the next of a long chain.
void when_state::complete_in_turn() noexcept {
  static constinit when_state* decided = nullptr;
  static constinit bool is_completing = false;
  next_decided_ = std::exchange(decided, this);
  if (std::exchange(is_completing, true)) return;
  while (decided != nullptr) std::exchange(decided, decided->next_decided_)->complete_locked();
  is_completing = false;
}

namespace {

/// The state of a `when_all` of futures with no value. These can be nested to any depth, so nothing here recurses.
class all_void_state final : public when_state {
 public:
  all_void_state(const std::vector<completion*>& states, std::vector<future<void>> inputs)
      : when_state(states, states.size()), inputs_(std::move(inputs)) {
    start_for_all(states);
  }
  ~all_void_state() override { take_leaves(); }

  void list_pending_inputs(std::vector<completion*>& pending) const override { list_unfinished_branches(pending); }

  static void take(completion& state) {
    std::vector<future<void>> leaves = static_cast<all_void_state&>(state).take_leaves();
    const auto get_each = [&leaves] {
      for (future<void>& leaf : leaves) leaf.get();
    };
    get_in_order(get_each, [&leaves] { std::for_each(leaves.begin(), leaves.end(), collect_quietly<void>); });
  }

 private:
  /// The inputs in order, with those of each nested state in its place.
  std::vector<future<void>> take_leaves() {
    std::vector<future<void>> leaves;
    std::vector<future<void>> pending;
    std::move(inputs_.rbegin(), inputs_.rend(), std::back_inserter(pending));
    inputs_.clear();
    while (!pending.empty()) {
      future<void> next = std::move(pending.back());
      pending.pop_back();
      if (auto* nested = dynamic_cast<all_void_state*>(&future_access::state_of(next))) {
        std::move(nested->inputs_.rbegin(), nested->inputs_.rend(), std::back_inserter(pending));
        nested->inputs_.clear();
      } else {
        leaves.push_back(std::move(next));
      }
    }
    return leaves;
  }

  std::vector<future<void>> inputs_;
};

}  // namespace

void when_state::start_for_all(std::span<completion* const> inputs) noexcept {
  holds_user_values = true;
  for (const completion* input : inputs) follows_local_copy |= input->follows_local_copy;
  start();
}

future<void> all_of(const std::vector<completion*>& states, std::vector<future<void>> inputs) {
  return future_access::make<void>(new all_void_state(states, std::move(inputs)), all_void_state::take);
}

std::atomic<std::size_t>& search_start_for(const void* futures) noexcept {
  static constinit std::array<std::atomic<std::size_t>, 64> starts{};
  return starts[mix(0, reinterpret_cast<std::uintptr_t>(futures)) % starts.size()];
}

future<std::size_t> ready_index(std::size_t index) {
  auto* state = new value_state<std::size_t>;
  state->set_from([index] { return index; });
  state->try_complete_quietly();  // Nobody else knows of it yet.
  return state->get_future();
}

future<std::size_t> first_of(const std::vector<completion*>& states) {
  if (std::all_of(states.begin(), states.end(), [](const completion* state) { return state == nullptr; })) {
    throw make_error("when_any would never be ready: it has no future that is not yet consumed");
  }
  auto* first = new when_state(states, 1);
  first->start();
  const auto take_index = [](completion& state) { return static_cast<when_state&>(state).deciding_input(); };
  return future_access::make<std::size_t>(first, take_index);
}

}  // namespace ferry::detail
