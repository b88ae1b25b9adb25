#include "md/pcca_values.hpp"
#include "sample/populations.hpp"
#include "sample/wells.hpp"

#include <gtest/gtest.h>

#include <algorithm>

namespace {

std::size_t strongest_in(const std::vector<double>& row) {
  return static_cast<std::size_t>(std::ranges::max_element(row) - row.begin());
}

TEST(md_pcca, agrees_with_deeptime) {
  for (const auto& [counts, expected] : pcca_cases()) {
    const std::size_t sets = expected[0].size();
    const md::markov_spectrum spectrum = md::spectrum_of(counts);
    EXPECT_EQ(md::metastable_count(spectrum.eigenvalues), sets);
    const md::matrix found = md::memberships(spectrum, sets);
    std::vector<std::size_t> our_number(sets);
    for (std::size_t cell = 0; cell < counts.size(); ++cell) {
      if (std::ranges::max(expected[cell]) > 0.9) our_number[strongest_in(expected[cell])] = strongest_in(found[cell]);
    }
    for (std::size_t cell = 0; cell < counts.size(); ++cell) {
      for (std::size_t set = 0; set < sets; ++set) EXPECT_NEAR(found[cell][our_number[set]], expected[cell][set], 2e-3);
    }
  }
}

TEST(md_pcca, parts_a_chain_that_falls_apart) {
  const md::markov_spectrum spectrum = md::spectrum_of({{5, 0, 5, 0}, {0, 900, 0, 0}, {5, 0, 5, 0}, {0, 0, 0, 7}});
  ASSERT_EQ(md::metastable_count(spectrum.eigenvalues), 3U);
  const md::matrix found = md::memberships(spectrum, 3);
  for (const std::vector<double>& row : found) EXPECT_NEAR(std::ranges::max(row), 1, 1e-6);
  EXPECT_EQ(strongest_in(found[0]), strongest_in(found[2]));
  EXPECT_NE(strongest_in(found[1]), strongest_in(found[3]));
}

TEST(md_wells, are_found_wherever_they_lie_and_noise_makes_none) {
  md::random_stream random{1};
  for (unsigned round = 0; round < 60; ++round) {
    const unsigned peaks = round % 4;
    const std::size_t offset = random.below(256);
    md::histogram counts{};
    for (int sample = 0; sample < 20'000; ++sample) {
      const double bin =
          peaks == 0 ? 256.0 * random.uniform() : 85.0 * double(random.below(peaks)) + 9.0 * random.normals()[0];
      ++counts[(static_cast<std::size_t>(bin + 256) + offset) % 256];
    }
    const md::well_map found = md::wells_of(counts);
    ASSERT_EQ(found.cuts.size(), peaks < 2 ? 0 : peaks) << round;
    if (peaks > 1) {
      EXPECT_EQ(found.well_of_bin[(offset + 236) % 256], found.well_of_bin[(offset + 20) % 256]);
      EXPECT_NE(found.well_of_bin[offset], found.well_of_bin[(offset + 85) % 256]);
    }
  }
}

TEST(md_populations, have_the_error_of_their_replicas_however_long_each_is_stuck) {
  md::state_series stuck(100, std::vector<std::uint16_t>(5000, 0));
  for (std::size_t replica = 0; replica < 50; ++replica) std::ranges::fill(stuck[replica], 1);
  const md::population found = md::populations_of(stuck, 2)[0];
  EXPECT_DOUBLE_EQ(found.share.value, 0.5);
  EXPECT_NEAR(found.share.error, 0.05, 0.001);
  EXPECT_EQ(found.drift.value, 0);
}

}  // namespace
