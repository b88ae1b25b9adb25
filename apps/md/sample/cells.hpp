#pragma once

#include "sample/wells.hpp"

#include <string>
#include <unordered_map>

namespace md {

/// Divides conformations into cells: one for each common combination of the dihedrals' wells. A rare combination goes
/// with the cell that differs from it in the fewest wells.
class cell_map {
 public:
  using bins = std::span<const std::uint8_t>;

  /// `examples` are the bins of conformations from the equilibrium, of which there is at least one.
  cell_map(std::vector<well_map> wells, const std::vector<std::vector<std::uint8_t>>& examples);

  [[nodiscard]] std::size_t size() const noexcept { return common_.size(); }

  struct place {
    std::uint16_t cell;
    bool is_rare;
  };

  place place_of(bins conformation);

 private:
  [[nodiscard]] std::string combination_of(bins conformation) const;

  std::vector<well_map> wells_;
  std::vector<std::string> common_;  ///< The most frequent first.
  std::unordered_map<std::string, place> known_;
};

}  // namespace md
