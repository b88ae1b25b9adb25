#include "base/text.hpp"
#include "offload/runtime_lock.hpp"

#include <ferry/detail/offload/completion.hpp>
#include <ferry/when.hpp>

#include <algorithm>

namespace ferry::detail {

class junction::branch final : public listener {
 public:
  void notify() noexcept override { owner->note_done(static_cast<std::size_t>(this - owner->branches_)); }

  junction* owner = nullptr;
  completion* input = nullptr;
};

junction::junction(std::span<completion* const> inputs, std::size_t needed)
    : branches_(new branch[inputs.size()]), count_(inputs.size()), needed_(needed) {
  for (std::size_t i = 0; i < count_; ++i) {
    branches_[i].owner = this;
    branches_[i].input = inputs[i];
  }
}

junction::~junction() { delete[] branches_; }

void junction::start() noexcept {
  const runtime_guard lock(runtime_lock);
  if (needed_ == 0) complete_locked();
  for (std::size_t i = 0; i < count_ && needed_ != 0; ++i) {
    if (branches_[i].input != nullptr && branches_[i].input->is_done()) note_done(i);
  }
  for (std::size_t i = 0; i < count_ && needed_ != 0; ++i) {
    if (branches_[i].input != nullptr && !branches_[i].input->is_done()) branches_[i].input->add_listener(branches_[i]);
  }
}

void junction::list_unfinished_branches(std::vector<completion*>& inputs) const {
  for (std::size_t i = 0; i < count_; ++i) {
    if (!branches_[i].input->is_done()) inputs.push_back(branches_[i].input);
  }
}

void junction::note_done(std::size_t input) noexcept {
  if (--needed_ != 0) return;
  deciding_input_ = input;
  for (std::size_t i = 0; i < count_; ++i) branches_[i].leave();
  complete_locked();
}

future<std::size_t> first_of(const std::vector<completion*>& states) {
  if (std::all_of(states.begin(), states.end(), [](const completion* state) { return state == nullptr; })) {
    throw make_error("when_any would never be ready: it has no future that is not yet consumed");
  }
  auto* first = new junction(states, 1);
  first->start();
  const auto take_index = [](completion& state) { return static_cast<junction&>(state).deciding_input(); };
  return future_access::make<std::size_t>(first, take_index);
}

}  // namespace ferry::detail
