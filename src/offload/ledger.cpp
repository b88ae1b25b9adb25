#include "offload/ledger.hpp"

#include "base/bits.hpp"
#include "base/text.hpp"

#include <optional>

namespace ferry::detail {

class ledger::operation {
 public:
  activity what;
  std::uint32_t strand;
  std::vector<buffer_use> uses;
  std::vector<std::optional<range_index<claim>::place>> claims{};  ///< One per use.
  std::vector<entry> followers{};
  std::size_t blockers = 0;
  std::function<void()> on_clear{};
};

namespace {

bool covers(const region& outer, const region& inner) noexcept {
  return outer.offset <= inner.offset && inner.offset + inner.size <= outer.offset + outer.size;
}

/// The methods of an object are ordered by its target alone.
bool is_ordered_here(const buffer_use& use) noexcept {
  return use.how != access::hold && use.where.size != 0 && !is_of_object(use);
}

std::uint64_t claim_group(const resource& what, std::uint32_t strand, ledger::activity by, bool is_write) noexcept {
  return mix(mix(resource_hash()(what), strand), static_cast<std::uint64_t>(by) * 2 + (is_write ? 1 : 0));
}

}  // namespace

bool conflict(const buffer_use& one, const buffer_use& other) noexcept {
  if (one.how == access::hold || other.how == access::hold) return false;
  if (!writes(one) && !writes(other)) return false;
  const region& a = one.where;
  const region& b = other.where;
  return a.buffer == b.buffer && std::max(a.offset, b.offset) < std::min(a.offset + a.size, b.offset + b.size);
}

void throw_stale(const resource& what) {
  throw make_error("a slice is stale: its buffer on target ", what.owner.id(),
                   " has been freed. Keep the ferry::buffer for as long as its slices are used");
}

std::size_t resource_hash::operator()(const resource& what) const noexcept {
  return mix(what.slot, index(what.owner.id()));
}

void ledger::check_live(const resource& what) const {
  const auto found = accounts_.find(what);
  if (found != accounts_.end() && found->second.dropped) throw_stale(what);
}

ledger::entry ledger::enter(activity what, std::uint32_t strand, std::vector<buffer_use> uses) {
  auto entered = std::make_shared<operation>(operation{what, strand, std::move(uses)});
  for (const buffer_use& use : entered->uses) {
    ++accounts_[use.where.buffer].uses;
    if (is_ordered_here(use)) follow_conflicts(entered, use);
  }
  entered->claims.resize(entered->uses.size());
  for (std::size_t i = 0; i < entered->uses.size() && what != activity::collective; ++i) {
    const buffer_use& use = entered->uses[i];
    if (!is_ordered_here(use)) continue;
    const std::uint64_t group = claim_group(use.where.buffer, strand, what, writes(use));
    entered->claims[i] = claims_.insert(group, use.where, {entered.get(), i});
  }
  return entered;
}

/// A write takes the place of the claims that it covers, since whatever follows it follows them too.
void ledger::follow_conflicts(const entry& entered, const buffer_use& use) {
  const bool is_copy = entered->what == activity::copy;
  const auto follow = [&](claim earlier) {
    const buffer_use& earlier_use = earlier.by->uses[earlier.use];
    if (!conflict(earlier_use, use)) return false;
    if (is_copy || earlier.by->what == activity::copy) {
      earlier.by->followers.push_back(entered);
      ++entered->blockers;
    }
    if (use.how == access::write && covers(use.where, earlier_use.where)) withdraw(*earlier.by, earlier.use);
    return false;
  };
  const auto follow_all = [&](activity by, bool that_write) {
    claims_.find_overlap(claim_group(use.where.buffer, entered->strand, by, that_write), use.where, follow);
  };
  follow_all(activity::copy, true);
  if (writes(use)) follow_all(activity::copy, false);
  if (is_copy || use.how == access::write) follow_all(activity::call, true);
  if (is_copy && writes(use)) follow_all(activity::call, false);
}

void ledger::withdraw(operation& by, std::size_t use) noexcept {
  if (const auto place = std::exchange(by.claims[use], std::nullopt)) claims_.erase(*place);
}

bool ledger::is_blocked(const entry& entered) noexcept { return entered->blockers != 0; }

std::span<const buffer_use> ledger::uses_of(const entry& entered) noexcept { return entered->uses; }

void ledger::when_clear(const entry& entered, std::function<void()> action) {
  if (!is_blocked(entered)) return action();
  entered->on_clear = std::move(action);
}

void ledger::leave(const entry& entered) {
  entered->on_clear = nullptr;
  for (std::size_t i = 0; i < entered->uses.size(); ++i) {
    const resource& buffer = entered->uses[i].where.buffer;
    const auto found = accounts_.find(buffer);
    account& on = found->second;
    withdraw(*entered, i);
    if (--on.uses != 0) continue;
    const bool dropped = on.dropped;
    accounts_.erase(found);
    if (dropped) free_now_(buffer);
  }
  for (entry& follower : std::exchange(entered->followers, {})) {
    if (--follower->blockers == 0) cleared_.push_back(std::move(follower));
  }
  start_cleared();
}

/// A loop rather than recursion: a cleared copy may finish at once and clear the next of a long chain.
void ledger::start_cleared() {
  if (std::exchange(starting_cleared_, true)) return;
  while (!cleared_.empty()) {
    const std::function<void()> action = std::exchange(cleared_.front()->on_clear, nullptr);
    cleared_.pop_front();
    if (action) action();
  }
  starting_cleared_ = false;
}

void ledger::drop(const resource& what) {
  const auto found = accounts_.find(what);
  if (found == accounts_.end()) {
    free_now_(what);
  } else {
    found->second.dropped = true;
  }
}

}  // namespace ferry::detail
