#include "sample/populations.hpp"

#include <algorithm>
#include <cmath>
#include <span>

namespace md {
namespace {

class running_mean {
 public:
  void add(double value) noexcept {
    sum_ += value;
    squares_ += value * value;
    ++count_;
  }

  [[nodiscard]] estimate result() const noexcept {
    const double mean = sum_ / count_;
    return {mean, std::sqrt(std::max(squares_ / count_ - mean * mean, 0.0) / (count_ - 1))};
  }

 private:
  double sum_ = 0;
  double squares_ = 0;
  double count_ = 0;
};

/// Within the stretch of that number, out of `stretches`.
std::vector<double> shares_in(std::span<const std::uint16_t> visits, std::size_t states, std::size_t stretch,
                              std::size_t stretches) {
  const std::size_t begin = visits.size() * stretch / stretches;
  const std::size_t end = visits.size() * (stretch + 1) / stretches;
  std::vector<double> shares(states);
  for (const std::uint16_t state : visits.subspan(begin, end - begin)) ++shares[state];
  for (double& each : shares) each /= static_cast<double>(end - begin);
  return shares;
}

}  // namespace

std::vector<population> populations_of(const state_series& series, std::size_t states) {
  const std::size_t stretches = std::min<std::size_t>(series.front().size(), 10);
  std::vector<running_mean> shares(states);
  std::vector<running_mean> drifts(states);
  std::vector<population> found(states, {{}, {}, std::vector<double>(stretches)});
  for (const std::vector<std::uint16_t>& visits : series) {
    const std::vector<double> whole = shares_in(visits, states, 0, 1);
    const std::vector<double> early = shares_in(visits, states, 0, 2);
    const std::vector<double> late = shares_in(visits, states, 1, 2);
    for (std::size_t state = 0; state < states; ++state) {
      shares[state].add(whole[state]);
      drifts[state].add(late[state] - early[state]);
    }
    for (std::size_t stretch = 0; stretch < stretches; ++stretch) {
      const std::vector<double> then = shares_in(visits, states, stretch, stretches);
      for (std::size_t state = 0; state < states; ++state) {
        found[state].course[stretch] += then[state] / static_cast<double>(series.size());
      }
    }
  }
  for (std::size_t state = 0; state < states; ++state) {
    found[state].share = shares[state].result();
    found[state].drift = drifts[state].result();
  }
  return found;
}

}  // namespace md
