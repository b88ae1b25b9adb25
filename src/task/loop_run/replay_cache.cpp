#include "task/loop_run/replay_cache.hpp"

#include "base/bits.hpp"

#include <algorithm>

namespace ferry::detail {

launch_id replay_cache::identify(std::uint64_t plan, bytes_view values) {
  constexpr std::size_t values_per_plan = 16;
  std::vector<known_values>& known = values_[plan];
  ++identified_;
  for (known_values& each : known) {
    if (!std::ranges::equal(each.bytes.view(), values)) continue;
    each.last_seen = identified_;
    return each.id;
  }
  known_values& place = known.size() < values_per_plan ? known.emplace_back()
                                                       : *std::ranges::min_element(known, {}, &known_values::last_seen);
  place.bytes.assign(values);
  place.id = place.last_seen = identified_;
  return unique_launch;
}

/// Loops are launched up to the next that starts a recording. So after any break, a step falls in with its recordings.
replay_cache::choice replay_cache::choose(std::span<const launch_id> waiting) {
  choice chosen = choose_for_first(waiting);
  if (chosen.kind == choice::action::launch) {
    const std::size_t most = std::min(waiting.size(), longest);
    while (chosen.count < most && choose_for_first(waiting.subspan(chosen.count)).kind == choice::action::launch) {
      ++chosen.count;
    }
  }
  loops_done_ += chosen.count;
  credit_ = std::min(credit_ + chosen.count, first_recorded_loops * loops_per_recorded);
  if (chosen.kind == choice::action::record) credit_ -= chosen.count * loops_per_recorded;
  if (chosen.recording) chosen.recording->last_used = loops_done_;
  return chosen;
}

replay_cache::choice replay_cache::choose_for_first(std::span<const launch_id> waiting) {
  waiting = waiting.first(std::min(waiting.size(), longest));
  const std::span<const launch_id> familiar(waiting.begin(), std::ranges::find(waiting, unique_launch));
  if (familiar.size() < shortest) return {choice::action::launch, 1};

  const match found = find(familiar);
  if (familiar.size() >= 2 * found.length && has_recurred(familiar) && may_record(familiar.size())) {
    return {choice::action::record, familiar.size()};
  }
  if (!found.recording) return {choice::action::launch, 1};
  if (found.recording->is_queued && found.copies < most_copies && may_record(found.length)) {
    return {choice::action::record, found.length};
  }
  return {choice::action::replay, found.length, found.recording};
}

replay_cache::match replay_cache::find(std::span<const launch_id> waiting) const {
  match found;
  for (const std::shared_ptr<recorded_loops>& each : recordings_) {
    const std::size_t length = each->launches.size();
    if (length < found.length || length > waiting.size() || each->launches.front() != waiting.front()) continue;
    if (!std::ranges::equal(each->launches, waiting.first(length))) continue;
    if (length > found.length) found = {each, length};
    if (each->last_used < found.recording->last_used) found.recording = each;
    ++found.copies;
  }
  return found;
}

/// Counts this time too.
bool replay_cache::has_recurred(std::span<const launch_id> sequence) {
  constexpr std::size_t places = 1024;
  constexpr std::size_t often = 4;
  std::uint64_t hash = 0;
  for (const launch_id each : sequence) hash = mix(hash, each);
  sightings_.resize(places);
  sighting& seen = sightings_[hash % places];
  if (seen.sequence != hash) seen = {hash};
  return ++seen.count >= often;
}

/// A recording that is in use keeps its place, or a long step would push out each before its next turn.
bool replay_cache::may_record(std::size_t count) const {
  constexpr std::uint64_t long_ago = 4 * capacity * longest;
  const auto is_stale = [this](const auto& each) { return loops_done_ - each->last_used > long_ago; };
  if (credit_ < count * loops_per_recorded) return false;
  return recordings_.size() < capacity || std::ranges::any_of(recordings_, is_stale);
}

void replay_cache::add(std::shared_ptr<recorded_loops> recording) {
  if (recordings_.size() == capacity) {
    recordings_.erase(std::ranges::min_element(recordings_, {}, &recorded_loops::last_used));
  }
  recording->last_used = loops_done_;
  recordings_.push_back(std::move(recording));
}

void replay_cache::forget_plan(std::uint64_t plan) {
  values_.erase(plan);
  std::erase_if(recordings_,
                [plan](const auto& each) { return std::ranges::find(each->plans, plan) != each->plans.end(); });
}

}  // namespace ferry::detail
