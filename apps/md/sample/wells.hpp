#pragma once

#include "kernel/jobs.hpp"

namespace md {

using histogram = std::array<double, dihedral::bin_count>;

/// The distribution of one dihedral, cut where it dips.
struct well_map {
  histogram density{};  ///< Smoothed, and summing to 1.
  std::array<std::uint8_t, dihedral::bin_count> well_of_bin{};
  std::vector<unsigned> cuts;  ///< The bins at which wells start. Empty if there is one well.
};

/// A dip counts if it falls to half of the peaks on both sides, and by more than noise would.
well_map wells_of(const histogram& counts);

}  // namespace md
