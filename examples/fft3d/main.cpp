// A distributed 3-D Fourier transform on FFTW. A plane wave must give one peak, at its wave vector.
#include "transform.hpp"

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <numbers>

namespace {

using triple = std::array<std::size_t, 3>;

constexpr triple extents{40, 50, 36};
constexpr triple wave_vector{3, 41, 7};

void for_each_own(const fft3d::field& array, const auto& visit) {
  const ferry::tile<std::complex<double>, 3> own = array.local();
  for (std::size_t i = 0; i < own.extent(0); ++i) {
    for (std::size_t j = 0; j < own.extent(1); ++j) {
      for (std::size_t k = 0; k < own.extent(2); ++k) visit(array.global_index({i, j, k}), own(i, j, k));
    }
  }
}

double largest_error(ferry::team team, const fft3d::field& space, const fft3d::field& spectrum) {
  const fft3d::transform forward(team, space, spectrum, FFTW_ESTIMATE);
  for_each_own(space, [](const triple& at, std::complex<double>& value) {
    double turns = 0;
    for (std::size_t d = 0; d < 3; ++d)
      turns += static_cast<double>(at[d] * wave_vector[d]) / static_cast<double>(extents[d]);
    value = std::polar(1.0, 2 * std::numbers::pi * turns);
  });
  forward.run();
  double error = 0;
  for_each_own(spectrum, [&](const triple& at, std::complex<double> value) {
    const double miss = std::abs(value / static_cast<double>(spectrum.size()) - (at == wave_vector ? 1.0 : 0.0));
    error = std::max(error, std::isnan(miss) ? HUGE_VAL : miss);
  });
  return team.allreduce(error, std::ranges::max);
}

}  // namespace

int main(int argc, char** argv) {
  const ferry::runtime runtime(argc, argv);
  const std::vector<ferry::target> all = ferry::targets();
  const ferry::global_array<std::complex<double>, 3> space(all, extents, fft3d::space_layout);
  const ferry::global_array<std::complex<double>, 3> spectrum(all, extents, fft3d::spectrum_layout);
  const double error = ferry::spmd(all, largest_error, space, spectrum).front();
  std::cout << "peak " << std::abs(spectrum.get(wave_vector)) << " of " << space.size() << "; largest error " << error
            << '\n';
  return error < 1e-12 ? EXIT_SUCCESS : EXIT_FAILURE;
}
