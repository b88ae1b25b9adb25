#include "sample/cells.hpp"

#include <algorithm>
#include <map>
#include <numeric>

namespace md {

cell_map::cell_map(std::vector<well_map> wells, const std::vector<std::vector<std::uint8_t>>& examples)
    : wells_(std::move(wells)) {
  constexpr std::size_t most_cells = 400;
  constexpr std::size_t fewest_examples = 6;  // Fewer say nothing of how long a cell lasts.
  std::map<std::string, std::size_t> counts;
  for (const std::vector<std::uint8_t>& each : examples) ++counts[combination_of(each)];
  std::vector<std::pair<std::string, std::size_t>> ranked(counts.begin(), counts.end());
  std::ranges::stable_sort(ranked, std::greater(), [](const auto& each) { return each.second; });
  for (const auto& [combination, count] : ranked) {
    if (common_.size() == most_cells || (count < fewest_examples && !common_.empty())) break;
    common_.push_back(combination);
  }
}

std::string cell_map::combination_of(bins conformation) const {
  std::string combination;
  for (std::size_t i = 0; i < wells_.size(); ++i) {
    if (!wells_[i].cuts.empty()) combination += static_cast<char>(wells_[i].well_of_bin[conformation[i]]);
  }
  return combination;
}

cell_map::place cell_map::place_of(bins conformation) {
  const auto [entry, is_new] = known_.try_emplace(combination_of(conformation));
  if (!is_new) return entry->second;
  const std::string& combination = entry->first;
  const auto differences = [&combination](const std::string& other) {
    return std::inner_product(other.begin(), other.end(), combination.begin(), 0, std::plus(), std::not_equal_to());
  };
  const auto nearest = std::ranges::min_element(common_, {}, differences);
  return entry->second = {static_cast<std::uint16_t>(nearest - common_.begin()), *nearest != combination};
}

}  // namespace md
