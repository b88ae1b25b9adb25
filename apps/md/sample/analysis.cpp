#include "sample/analysis.hpp"

#include "conformers/shape.hpp"
#include "sample/cells.hpp"
#include "sample/pcca.hpp"
#include "sample/replicas.hpp"

#include <fmt/core.h>

#include <stdexcept>

namespace md {
namespace {

/// The replicas start from minima, and take a while to forget that.
constexpr std::size_t discarded_part = 6;

std::vector<well_map> find_wells(const observations& seen, std::size_t dihedrals, std::size_t first_sweep) {
  std::vector<histogram> counts(dihedrals);
  for (const std::vector<std::uint8_t>& bins : seen.bins) {
    for (std::size_t sweep = first_sweep; sweep < seen.sweeps; ++sweep) {
      for (std::size_t i = 0; i < dihedrals; ++i) ++counts[i][bins[sweep * dihedrals + i]];
    }
  }
  std::vector<well_map> wells;
  std::ranges::transform(counts, std::back_inserter(wells), wells_of);
  return wells;
}

class state_analyser {
 public:
  state_analyser(const observations& seen, const molecule& prepared)
      : seen_(seen),
        prepared_(prepared),
        dihedrals_(prepared.dihedrals.size()),
        first_sweep_(seen.sweeps / discarded_part),
        snapshots_(unflattened<float>(seen.snapshots, prepared.positions.size())),
        wells_(find_wells(seen, dihedrals_, first_sweep_)),
        snapshot_bins_(bins_of_snapshots()),
        cells_(wells_, snapshot_bins_) {}

  analysis run(std::size_t wanted_sets) {
    analysis found;
    const markov_spectrum spectrum = spectrum_of(count_transitions());
    found.sets = wanted_sets != 0 ? std::min(wanted_sets, cells_.size()) : metastable_count(spectrum.eigenvalues);
    for (const std::vector<double>& shares : memberships(spectrum, found.sets)) {
      set_of_cell_.push_back(static_cast<std::size_t>(std::ranges::max_element(shares) - shares.begin()));
    }
    const std::vector<conformer> shapes = join_sets_of_one_shape(lowest_of_each(found.sets));
    const std::vector<population> weights = populations_of(follow_replicas(found.rare_share), shapes.size());
    for (std::size_t state = 0; state < shapes.size(); ++state) {
      const population& weight = weights[state];
      if (weight.share.value == 0) continue;
      found.states.push_back({weight, shapes[state]});
      found.largest_error = std::max(found.largest_error, weight.share.error);
      const double drift = std::abs(weight.drift.value);
      if (drift > 4 * weight.drift.error) found.largest_drift = std::max(found.largest_drift, drift);
    }
    std::ranges::stable_sort(found.states, std::greater(), [](auto& each) { return each.weight.share.value; });
    found.wells = wells_;
    found.eigenvalues = spectrum.eigenvalues;
    found.trajectories = snapshots_.size();
    found.first_sweep = first_sweep_;
    found.sweeps = seen_.sweeps;
    found.counters = seen_.counters;
    return found;
  }

 private:
  [[nodiscard]] std::vector<std::vector<std::uint8_t>> bins_of_snapshots() const {
    std::vector<std::vector<std::uint8_t>> all;
    all.reserve(snapshots_.size());
    for (const structure& each : snapshots_) all.push_back(bins_of(each, prepared_));
    return all;
  }

  cell_map::place place_of(const structure& positions) { return cells_.place_of(bins_of(positions, prepared_)); }

  matrix count_transitions() {
    matrix counts(cells_.size(), std::vector<double>(cells_.size()));
    for (std::size_t i = 0; i < snapshots_.size(); ++i) {
      const cell_map::bins lagged = std::span(seen_.lagged_bins).subspan(i * dihedrals_, dihedrals_);
      ++counts[cells_.place_of(snapshot_bins_[i]).cell][cells_.place_of(lagged).cell];
    }
    return counts;
  }

  /// Some snapshots of each set, spread over the replicas, and the minima that are known to lie in it.
  std::vector<std::vector<structure>> candidates_of_each(std::size_t sets) {
    const std::size_t wanted = std::clamp<std::size_t>(256 / sets, 3, 16);
    std::vector<std::vector<const structure*>> members(sets);
    for (std::size_t i = 0; i < snapshots_.size(); ++i) {
      const cell_map::place place = cells_.place_of(snapshot_bins_[i]);
      if (!place.is_rare) members[set_of_cell_[place.cell]].push_back(&snapshots_[i]);
    }
    std::vector<std::vector<structure>> candidates(sets);
    for (std::size_t set = 0; set < sets; ++set) {
      const std::size_t count = std::min(wanted, members[set].size());
      for (std::size_t i = 0; i < count; ++i) candidates[set].push_back(*members[set][i * members[set].size() / count]);
    }
    for (const conformer& each : seen_.minima) {
      const cell_map::place place = place_of(each.positions);
      if (!place.is_rare) candidates[set_of_cell_[place.cell]].push_back(each.positions);
    }
    return candidates;
  }

  /// The lowest minimum that lies in the set. If none does, the set is a shoulder of another, and gets that one's.
  std::vector<conformer> lowest_of_each(std::size_t sets) {
    std::vector<structure> starts;
    std::vector<std::size_t> origins;
    const std::vector<std::vector<structure>> candidates = candidates_of_each(sets);
    for (std::size_t set = 0; set < sets; ++set) {
      std::ranges::copy(candidates[set], std::back_inserter(starts));
      origins.resize(starts.size(), set);
    }
    std::vector<structure> best(sets, seen_.minima.front().positions);
    std::vector<std::pair<bool, double>> faults(sets, {true, HUGE_VAL});
    std::size_t next = 0;
    for (conformer& each : minimise<float>(prepared_.field, starts, 5e-3)) {
      const std::size_t set = origins[next++];
      if (!std::isfinite(each.energy) || !obeys(each.positions, prepared_.guards)) continue;
      const std::pair fault(set_of_cell_[place_of(each.positions).cell] != set, each.energy);
      if (fault >= faults[set]) continue;
      faults[set] = fault;
      best[set] = std::move(each.positions);
    }
    return minimise_fully(prepared_.field, best);
  }

  /// Sets that differ only in the numbering of like atoms, as the two chairs of cyclohexane do, are one state.
  std::vector<conformer> join_sets_of_one_shape(const std::vector<conformer>& lowest) {
    const symmetry_group& symmetry = prepared_.symmetry;
    std::vector<conformer> kept;
    std::vector<shape> shapes;
    for (const conformer& each : lowest) {
      if (!std::isfinite(each.energy)) throw std::runtime_error("one of its states has no minimum. Try another --seed");
      const shape own(each.positions, symmetry);
      const auto is_same = [&](std::size_t other) {
        return std::abs(kept[other].energy - each.energy) < 0.01 && own.is_within(0.05, shapes[other], symmetry);
      };
      std::size_t state = 0;
      while (state < kept.size() && !is_same(state)) ++state;
      state_of_set_.push_back(static_cast<std::uint16_t>(state));
      if (state < kept.size()) continue;
      kept.push_back(each);
      shapes.push_back(own);
    }
    return kept;
  }

  state_series follow_replicas(double& rare_share) {
    state_series series;
    std::size_t rare = 0;
    for (const std::vector<std::uint8_t>& bins : seen_.bins) {
      std::vector<std::uint16_t>& visits = series.emplace_back();
      for (std::size_t sweep = first_sweep_; sweep < seen_.sweeps; ++sweep) {
        const cell_map::place place = cells_.place_of(std::span(bins).subspan(sweep * dihedrals_, dihedrals_));
        visits.push_back(state_of_set_[set_of_cell_[place.cell]]);
        rare += place.is_rare ? 1 : 0;
      }
    }
    rare_share = static_cast<double>(rare) / static_cast<double>(series.size() * series.front().size());
    return series;
  }

  const observations& seen_;
  const molecule& prepared_;
  std::size_t dihedrals_;
  std::size_t first_sweep_;
  std::vector<structure> snapshots_;
  std::vector<well_map> wells_;
  std::vector<std::vector<std::uint8_t>> snapshot_bins_;
  cell_map cells_;
  std::vector<std::size_t> set_of_cell_;
  std::vector<std::uint16_t> state_of_set_;
};

}  // namespace

analysis analyse(const observations& seen, const molecule& prepared, const sample_settings& settings) {
  return state_analyser(seen, prepared).run(settings.states);
}

bool may_miss_states(const analysis& found, const sample_settings& settings) {
  const double for_precision = 2 / (settings.precision * settings.precision * static_cast<double>(settings.replicas));
  return found.sweeps < static_cast<std::size_t>(std::max(200.0, for_precision)) && !found.wells.empty();
}

std::vector<std::string> convergence_warnings(const analysis& found, const sample_settings& settings) {
  std::vector<std::string> warnings;
  if (may_miss_states(found, settings)) {
    warnings.push_back(
        fmt::format("the run was too short: {} sweeps may miss whole states. Raise --max-sweeps", found.sweeps));
  } else if (found.largest_error > settings.precision / 2) {
    const double needed =
        std::pow(found.largest_error / (settings.precision / 4), 2) * static_cast<double>(found.sweeps);
    warnings.push_back(fmt::format(
        "the run was too short: a population has a standard error of {:.3f}. Raise --max-sweeps to about {:.0f}",
        found.largest_error, 1000 * std::ceil(needed / 1000)));
  }
  if (found.largest_drift > settings.precision) {
    warnings.push_back(
        fmt::format("the run was too short: a population moved by {:.3f} between its halves. Raise --max-sweeps",
                    found.largest_drift));
  }
  if (found.rare_share > 5 * settings.precision) {
    warnings.push_back(
        fmt::format("it has too many states to list: {:.0f}% of the samples lie in rare ones, and count "
                    "towards the nearest that is listed. Go by the dihedrals' distributions",
                    100 * found.rare_share));
  }
  return warnings;
}

}  // namespace md
