#include "sample/checkpoint.hpp"

namespace md {
namespace {

template <class Leg>
void for_each_part(Leg& whole, const auto& visit) {
  visit(whole.group.positions);
  visit(whole.group.steps);
  visit(whole.group.streams);
  visit(whole.bins);
  visit(whole.tallies);
  visit(whole.snapshots);
  visit(whole.landings);
}

}  // namespace

std::optional<leg> checkpoint::recall(const leg_plan& plan, const replica_group& before) {
  const std::optional<std::string> block = log_.read();
  if (!block) return std::nullopt;
  std::string_view rest = *block;
  if (unpack<unsigned>(rest) != plan.sweeps || unpack<unsigned>(rest) != plan.snapshot_count) return std::nullopt;
  leg done;
  for_each_part(done, [&rest]<class Part>(Part& part) { part = unpack<Part>(rest); });
  if (done.group.positions.size() != before.positions.size()) return std::nullopt;
  log_.accept();
  return done;
}

void checkpoint::keep(const leg_plan& plan, const leg& done) {
  std::string block;
  pack(block, plan.sweeps);
  pack(block, plan.snapshot_count);
  for_each_part(done, [&block](const auto& part) { pack(block, part); });
  log_.append(block);
}

}  // namespace md
