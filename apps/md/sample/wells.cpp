#include "sample/wells.hpp"

#include <algorithm>
#include <numeric>

namespace md {
namespace {

constexpr unsigned bins = dihedral::bin_count;

histogram smoothed(const histogram& counts) {
  constexpr double width = 3;  // About four degrees.
  constexpr unsigned reach = 12;
  histogram smooth{};
  for (unsigned offset = 0; offset <= 2 * reach; ++offset) {
    const double distance = (static_cast<double>(offset) - reach) / width;
    const double weight = std::exp(-distance * distance / 2);
    for (unsigned bin = 0; bin < bins; ++bin) smooth[(bin + bins + offset - reach) % bins] += weight * counts[bin];
  }
  return smooth;
}

/// The lowest points. Of an empty stretch, that is the middle.
std::vector<unsigned> dips_of(const histogram& heights) {
  std::vector<unsigned> dips;
  for (unsigned bin = 0; bin < bins; ++bin) {
    if (heights[bin] >= heights[(bin + bins - 1) % bins]) continue;
    unsigned level = 1;
    while (heights[(bin + level) % bins] == heights[bin]) ++level;
    if (heights[(bin + level) % bins] > heights[bin]) dips.push_back((bin + level / 2) % bins);
  }
  std::ranges::sort(dips);
  return dips;
}

double peak_between(const histogram& heights, unsigned from, unsigned to) {
  double peak = heights[from];
  for (unsigned bin = (from + 1) % bins; bin != to; bin = (bin + 1) % bins) peak = std::max(peak, heights[bin]);
  return peak;
}

}  // namespace

well_map wells_of(const histogram& counts) {
  const histogram heights = smoothed(counts);
  well_map found;
  std::vector<unsigned>& cuts = found.cuts = dips_of(heights);
  const auto shallowness = [&](unsigned cut) {
    constexpr double noise = 10;  // Samples.
    const auto place = static_cast<std::size_t>(std::ranges::find(cuts, cut) - cuts.begin());
    const double before = peak_between(heights, cuts[(place + cuts.size() - 1) % cuts.size()], cut);
    const double after = peak_between(heights, cut, cuts[(place + 1) % cuts.size()]);
    return std::pair((heights[cut] + noise) / std::min(before, after), heights[cut]);
  };
  while (cuts.size() > 1) {
    const auto shallowest = std::ranges::max_element(cuts, {}, shallowness);
    if (shallowness(*shallowest).first <= 0.5) break;
    cuts.erase(shallowest);
  }
  if (cuts.size() == 1) cuts.clear();

  const double total = std::reduce(heights.begin(), heights.end());
  for (unsigned bin = 0; bin < bins; ++bin) {
    found.density[bin] = heights[bin] / total;
    const auto passed = static_cast<std::size_t>(std::ranges::upper_bound(cuts, bin) - cuts.begin());
    found.well_of_bin[bin] = static_cast<std::uint8_t>(passed == cuts.size() ? 0 : passed);
  }
  return found;
}

}  // namespace md
