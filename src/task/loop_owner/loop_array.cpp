#include "task/loop_owner/loop_array.hpp"

#include "base/bits.hpp"

#include <algorithm>
#include <map>

namespace ferry::detail {
namespace {

void add_runs(std::vector<index_interval>& to, const box& part, const box& whole) {
  const index_set elements = index_set::of_box(part, whole);
  to.insert(to.end(), elements.runs().begin(), elements.runs().end());
}

}  // namespace

shared_failure poison_map::find(const index_set& elements) const {
  const auto found =
      std::ranges::find_if(parts_, [&](const part& each) { return !(each.elements & elements).empty(); });
  return found != parts_.end() ? found->why : nullptr;
}

void poison_map::add(index_set elements, shared_failure why) {
  if (elements.empty()) return;
  remove(elements);
  parts_.push_back({std::move(elements), std::move(why)});
}

void poison_map::remove(const index_set& elements) {
  for (part& each : parts_) each.elements -= elements;
  std::erase_if(parts_, [](const part& each) { return each.elements.empty(); });
}

bool loop_array::try_to_begin(const machine& described, const std::vector<bool>& lost_spaces) {
  lease& first = leases.front();
  if (!first.is_granted || first.is_ending) return false;
  if (!std::exchange(first.has_begun, true)) read_directory(described, lost_spaces, first.changed);
  return true;
}

/// What devices have kept from the last lease is still good, as far as nobody has written it since.
void loop_array::read_directory(const machine& described, const std::vector<bool>& lost_spaces,
                                const box& changed_since) {
  const std::size_t spaces = described.spaces.size();
  std::vector<index_interval> zero;
  std::vector<std::vector<index_interval>> valid(spaces);
  std::map<shared_failure, std::vector<index_interval>> poisoned;
  const auto read_entry = [&](const directory_entry& entry, const box& where) {
    if (entry.poison) return add_runs(poisoned[entry.poison], where, shape.whole);
    if (spaces == 1) return;
    if (entry.is_zero) add_runs(zero, where, shape.whole);
    for (const replica& each : entry.replicas) add_runs(valid[index(each.at.space)], where, shape.whole);
  };
  if (!shape.whole.empty()) record.directory.look(shape.whole, read_entry);

  unmet = {};
  poison = {};
  for (auto& [why, runs] : poisoned) poison.add(index_set::of_runs(std::move(runs)), why);
  if (spaces == 1) return;

  distribution found =
      present ? *present : distribution{{}, std::vector<index_set>(spaces), std::vector<block_layout>(spaces)};
  const index_set overwritten = index_set::of_box(changed_since, shape.whole);
  found.zero = (found.zero - overwritten) | index_set::of_runs(std::move(zero));
  for (std::size_t space = 0; space < spaces; ++space) {
    found.valid[space] = (found.valid[space] - overwritten) | index_set::of_runs(std::move(valid[space]));
    if (!described.spaces[space].is_device() && !lost_spaces[space]) found.valid[space] |= found.zero;
  }
  settled = present = intern(std::move(found));
  std::ranges::fill(unsettled, present);  // Between leases, only evictions are issued.
}

void loop_array::write_directory(const std::vector<index_set>& by_node) {
  if (shape.whole.empty()) return;
  const auto change = [this](const index_set& elements, auto how) {
    for (const box& part : elements.boxes(shape.whole)) {
      record.directory.visit(part, [&how](directory_entry& entry, const box& /*where*/) { how(entry); });
    }
  };
  change(index_set({0, shape.whole.size()}), [](directory_entry& entry) {
    entry.is_zero = false;
    entry.producer = {};
    entry.replicas.clear();
    entry.poison = nullptr;
  });
  record.directory.compact_if_due([](directory_entry& /*already simple*/) {});
  for (int space = 0; index(space) < by_node.size(); ++space) {
    change(by_node[index(space)], [space](directory_entry& entry) { entry.replicas.push_back({{space}, {}}); });
  }
  for (const poison_map::part& each : poison.parts()) {
    change(each.elements, [&each](directory_entry& entry) {
      entry.replicas.clear();
      entry.poison = each.why;
    });
  }
}

shared_distribution loop_array::intern(distribution made) {
  constexpr std::size_t most_recent = 32;
  if (present && *present == made) return present;
  const auto known = std::ranges::find_if(recent_, [&made](const shared_distribution& each) { return *each == made; });
  if (known != recent_.end()) return *known;
  if (recent_.size() == most_recent) recent_.pop_back();
  return recent_.emplace_front(std::make_shared<distribution>(std::move(made)));
}

}  // namespace ferry::detail
