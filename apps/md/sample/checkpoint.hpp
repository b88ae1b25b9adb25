#pragma once

#include "run/block_log.hpp"
#include "sample/replicas.hpp"

namespace md {

/// The segments of one molecule's run, which a later run replays instead of computing them.
class checkpoint {
 public:
  explicit checkpoint(const std::filesystem::path& path) : log_(path) {}

  /// The next segment of all the replicas as one group, if it was kept and was run by that plan from a like group.
  std::optional<segment> restore(const segment_plan& plan, const replica_group& before);

  void keep(const segment_plan& plan, const segment& done);

 private:
  block_log log_;
};

}  // namespace md
