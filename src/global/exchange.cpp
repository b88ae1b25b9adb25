#include "global/exchange.hpp"

#include "base/text.hpp"
#include "global/team/team_state.hpp"

namespace ferry::detail {

void copy_list::add(strided_layout from, strided_layout to) {
  size += from.size();
  copies.emplace_back(std::move(from), std::move(to));
}

void copy_list::run(const std::byte* from, std::byte* to) const noexcept {
  for (const auto& [source, destination] : copies) copy_strided(from, source, to, destination);
}

/// One round of a plan. It is done when every message has arrived or failed.
class exchange final : public completion {
 public:
  exchange(shared_handle plan, std::byte* destination, shared_handle keeper)
      : plan_(std::move(plan)), keeper_(std::move(keeper)), destination_(destination) {}

  void start(collective& members, const std::byte* source) {
    for (const auto& [process, copies] : plan().sent) {
      team_message message;
      copies.run(source, message.extend(copies.size));
      members.send(members.team_.rank_of_process(process), message);
    }
    plan().own_copies.run(source, destination_);
    incoming_.reserve(plan().received.size());

    const runtime_guard lock(runtime_lock);
    for (const auto& [process, copies] : plan().received) {
      const auto then = [this, list = &copies](bytes_view content, const auto& failure) {
        unpack(*list, content, failure);
      };
      incoming_.push_back({process, {members.sequence_, members.signature_}, then});
      ++steps_left_;
      members.team_.expect(incoming_.back());
    }
    finish_step();
  }

 private:
  void unpack(const copy_list& copies, bytes_view content, const std::exception_ptr& failure) {
    if (failure) {
      error = failure;
    } else {
      if (content.size() != copies.size) throw make_error("the members of a team exchange different arrays");
      copies.run(content.data(), destination_);
    }
    finish_step();
  }

  [[nodiscard]] const exchange_plan& plan() const noexcept { return *static_cast<exchange_plan*>(plan_.get()); }

  void finish_step() noexcept {
    if (--steps_left_ == 0) complete_locked();
  }

  shared_handle plan_;
  shared_handle keeper_;
  std::byte* destination_;
  std::vector<expected_message> incoming_;
  std::size_t steps_left_ = 1;
};

completion* start_exchange(const shared_handle& team, collective_kind kind, std::size_t fingerprint,
                           const shared_handle& plan, const std::byte* source, std::byte* destination,
                           shared_handle keeper) {
  collective members(team, kind, fingerprint);
  auto round = std::make_unique<exchange>(plan, destination, std::move(keeper));
  round->error_is_reported = true;  // It is the team's, whose next operation throws it.
  round->start(members, source);
  return round.release();
}

void check_owners_are_members(const shared_handle& team, const global_state& array, const char* operation) {
  for (const resource& block : array.blocks) {
    if (team_state::of(team).rank_of_process(block.owner.id()) >= 0) continue;
    throw make_error("target ", block.owner.id(), " has a part of the array but is not in the team, so ", operation,
                     " cannot work. Give spmd all the array's targets");
  }
}

std::size_t fingerprint_of(const global_state& array) noexcept {
  return mix(array.blocks[0].slot, array.blocks[0].generation);
}

}  // namespace ferry::detail
