#include "task/loop/balance_table.hpp"

#include <utility>

namespace ferry::detail {

std::shared_ptr<balance> balance_table::find_or_add(std::uint64_t domain, balance first_guess) {
  constexpr std::size_t most_kept = 4096;
  if (balances_.size() > most_kept) {
    for (const auto& [key, each] : std::exchange(balances_, {})) each->retire();
  }
  std::shared_ptr<balance>& shares = balances_[domain];
  if (!shares) shares = std::make_shared<balance>(std::move(first_guess));
  return shares;
}

void balance_table::tie(std::uint64_t domain, const std::shared_ptr<balance>& shares) {
  const std::shared_ptr<balance> earlier = std::exchange(balances_[domain], shares);
  if (!earlier || earlier == shares) return;
  earlier->retire();
  for (auto& [key, each] : balances_) {
    if (each == earlier) each = shares;
  }
}

}  // namespace ferry::detail
