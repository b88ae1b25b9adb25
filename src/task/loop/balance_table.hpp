#pragma once

#include "task/loop/balance.hpp"

#include <map>
#include <memory>

namespace ferry::detail {

/// The balance of each domain, by a hash. Domains such as the cells and the nodes of one mesh share theirs: if their
/// cuts drifted apart, all that lay between would move in each step.
class balance_table {
 public:
  std::shared_ptr<balance> find_or_add(std::uint64_t domain, balance first_guess);

  /// Gives it to that domain, and to all that are tied to that.
  void tie(std::uint64_t domain, const std::shared_ptr<balance>& shares);

 private:
  std::map<std::uint64_t, std::shared_ptr<balance>> balances_;
};

}  // namespace ferry::detail
