#pragma once

#include "run/block_log.hpp"
#include "sample/replicas.hpp"

namespace md {

/// The legs of one molecule's run, which a later run replays instead of computing them.
class checkpoint {
 public:
  explicit checkpoint(const std::filesystem::path& path) : log_(path) {}

  /// The next leg of all the replicas as one group, if it was kept and was run by that plan from a like group.
  std::optional<leg> recall(const leg_plan& plan, const replica_group& before);

  void keep(const leg_plan& plan, const leg& done);

 private:
  block_log log_;
};

}  // namespace md
