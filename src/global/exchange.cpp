#include "global/exchange.hpp"

#include "base/text.hpp"
#include "call/service.hpp"
#include "global/copies.hpp"
#include "global/mover.hpp"
#include "global/team_state.hpp"
#include "memory/service.hpp"

#include <ferry/detail/global/exchanges.hpp>

namespace ferry::detail {

void parcel_layout::add(pattern elements) {
  pattern packed = elements.packed();
  const std::size_t offset = std::exchange(size_, size_ + elements.size());
  contents_.push_back({std::move(elements), std::move(packed), offset});
}

void parcel_layout::pack(const std::byte* memory, std::byte* parcel) const noexcept {
  for (const content& each : contents_) copy_elements(memory, each.in_memory, parcel + each.offset, each.in_parcel);
}

void parcel_layout::unpack(const std::byte* parcel, std::byte* memory) const noexcept {
  for (const content& each : contents_) copy_elements(parcel + each.offset, each.in_parcel, memory, each.in_memory);
}

/// One round of a plan. It is done when every message has arrived or failed.
class exchange final : public completion {
 public:
  exchange(shared_handle plan, std::byte* destination, shared_handle keeper)
      : plan_(std::move(plan)), keeper_(std::move(keeper)), destination_(destination) {}

  void send(collective& members, const std::byte* source) {
    for (const auto& [process, layout] : plan().sent) {
      team_message message;
      layout.pack(source, message.extend(layout.size()));
      members.send(members.team_.rank_of_process(process), message);
    }
    for (const auto& [from, to] : plan().own_copies) copy_elements(source, from, destination_, to);
    parcels_.reserve(plan().received.size());
  }

  void expect(collective& members) {
    const runtime_guard lock(runtime_lock);
    for (const auto& [process, layout] : plan().received) {
      parcel& awaited = parcels_.emplace_back(*this, layout);
      awaited.source = process;
      awaited.tag = {members.sequence_, members.signature_};
      ++steps_left_;
      members.team_.expect(awaited);
    }
    finish_step();
  }

 private:
  struct parcel final : expected_message {
    parcel(exchange& of, const parcel_layout& holding) : whole(of), layout(holding) {}

    void on_arrival(bytes_view content) override {
      if (content.size() != layout.size()) throw make_error("the members of a team exchange different arrays");
      layout.unpack(content.data(), whole.destination_);
      whole.finish_step();
    }

    void on_failure(const std::exception_ptr& why) noexcept override {
      whole.error = why;
      whole.finish_step();
    }

    exchange& whole;
    const parcel_layout& layout;
  };

  [[nodiscard]] const exchange_plan& plan() const noexcept { return *static_cast<exchange_plan*>(plan_.get()); }

  void finish_step() noexcept {
    if (--steps_left_ == 0) complete_locked();
  }

  shared_handle plan_;
  shared_handle keeper_;
  std::byte* destination_;
  std::vector<parcel> parcels_;
  std::size_t steps_left_ = 1;
};

completion* start_exchange(const shared_handle& team, collective_kind kind, std::size_t fingerprint,
                           const shared_handle& plan, const std::byte* source, std::byte* destination,
                           shared_handle keeper) {
  collective members(team, kind, fingerprint);
  auto round = std::make_unique<exchange>(plan, destination, std::move(keeper));
  round->error_is_reported = true;  // It is the team's, whose next operation throws it.
  round->send(members, source);
  round->expect(members);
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

void redistribute(const shared_handle& team, const global_view& from, const global_view& to) {
  const global_state& destination = global_state::of(to);
  check_same_extents(destination.shape.rank, from.chosen.counts, to.chosen.counts);
  check_owners_are_members(team, destination, "redistribute");
  if (may_overlap(from, to))
    throw make_error("the sides of a redistribute overlap. Use ferry::copy, or a second array");
  collective members(team, collective_kind::redistribute, fingerprint_of(destination));
  members.barrier();
  fill_own_part(from, to);
  members.barrier();
}

}  // namespace ferry::detail
