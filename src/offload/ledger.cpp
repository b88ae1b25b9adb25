#include "offload/ledger.hpp"

#include "base/bits.hpp"
#include "base/text.hpp"

namespace ferry::detail {

class ledger::operation {
 public:
  activity what;
  std::uint32_t strand;
  std::vector<buffer_use> uses;
  std::vector<std::list<claim>::iterator> claims{};  ///< One per use.
  std::vector<entry> followers{};
  std::size_t blockers = 0;
  std::function<void()> on_clear{};
};

namespace {

bool covers(const region& outer, const region& inner) noexcept {
  return outer.offset <= inner.offset && inner.offset + inner.size <= outer.offset + outer.size;
}

}  // namespace

bool conflict(const buffer_use& one, const buffer_use& other) noexcept {
  if (one.how == access::hold || other.how == access::hold) return false;
  if (one.how != access::write && other.how != access::write) return false;
  const region& a = one.where;
  const region& b = other.where;
  return a.buffer == b.buffer && std::max(a.offset, b.offset) < std::min(a.offset + a.size, b.offset + b.size);
}

void throw_stale(const resource& what) {
  throw make_error("a slice is stale: its buffer on target ", what.owner.id(),
                   " has been freed. Keep the ferry::buffer for as long as its slices are used");
}

std::size_t ledger::resource_hash::operator()(const resource& what) const noexcept {
  return mix(what.slot, index(what.owner.id()));
}

void ledger::check_live(const resource& what) const {
  const auto found = accounts_.find(what);
  if (found != accounts_.end() && found->second.dropped) throw_stale(what);
}

ledger::entry ledger::enter(activity what, std::uint32_t strand, std::vector<buffer_use> uses) {
  auto entered = std::make_shared<operation>(operation{what, strand, std::move(uses)});
  for (const buffer_use& use : entered->uses) follow_conflicts(entered, use, accounts_[use.where.buffer]);
  for (const buffer_use& use : entered->uses) {
    account& on = accounts_[use.where.buffer];
    entered->claims.push_back(on.claims.insert(on.claims.end(), {entered.get(), &use}));
    if (what == activity::copy) ++on.copies;
  }
  return entered;
}

void ledger::follow_conflicts(const entry& entered, const buffer_use& use, const account& on) {
  const bool is_call = entered->what == activity::call;
  if (use.how == access::hold || (is_call && on.copies == 0)) return;
  // NOLINTNEXTLINE(modernize-loop-convert): clang 14 cannot compile libstdc++'s views.
  for (auto earlier = on.claims.rbegin(); earlier != on.claims.rend(); ++earlier) {
    if (earlier->by->strand != entered->strand || !conflict(*earlier->use, use)) continue;
    if (!is_call || earlier->by->what == activity::copy) {
      earlier->by->followers.push_back(entered);
      ++entered->blockers;
    }
    // That one follows every older conflict of ours.
    if (earlier->use->how == access::write && covers(earlier->use->where, use.where)) return;
  }
}

bool ledger::is_blocked(const entry& entered) noexcept { return entered->blockers != 0; }

void ledger::when_clear(const entry& entered, std::function<void()> action) { entered->on_clear = std::move(action); }

void ledger::leave(const entry& entered) {
  entered->on_clear = nullptr;
  for (std::size_t i = 0; i < entered->uses.size(); ++i) {
    const resource& buffer = entered->uses[i].where.buffer;
    const auto found = accounts_.find(buffer);
    account& on = found->second;
    on.claims.erase(entered->claims[i]);
    if (entered->what == activity::copy) --on.copies;
    if (!on.claims.empty()) continue;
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
