#include "sample/checkpoint.hpp"

namespace md {

std::optional<segment> checkpoint::restore(const segment_plan& plan, const replica_group& before) {
  const std::optional<std::string> block = log_.read();
  if (!block) return std::nullopt;
  std::string_view rest = *block;
  if (unpack<unsigned>(rest) != plan.sweeps || unpack<unsigned>(rest) != plan.snapshot_count) return std::nullopt;
  segment done;
  for_each_vector([&rest]<class Part>(Part& part) { part = unpack<Part>(rest); }, done);
  if (done.group.positions.size() != before.positions.size()) return std::nullopt;
  log_.accept();
  return done;
}

void checkpoint::keep(const segment_plan& plan, const segment& done) {
  std::string block;
  pack(block, plan.sweeps);
  pack(block, plan.snapshot_count);
  for_each_vector([&block](const auto& part) { pack(block, part); }, done);
  log_.append(block);
}

}  // namespace md
