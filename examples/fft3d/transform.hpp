#pragma once

#include <ferry/ferry.hpp>

#include <fftw3.h>

#include <complex>
#include <memory>
#include <vector>

namespace fft3d {

using field = ferry::global_span<std::complex<double>, 3>;

/// Space is split into planes, so that a member has all of the last two dimensions.
inline constexpr ferry::layout<3> space_layout{.grid = {0, 1, 1}};

/// The spectrum is split along the second dimension, so that a member has all of the first.
inline constexpr ferry::layout<3> spectrum_layout{.grid = {1, 0, 1}};

/// One member's share of a forward transform between two arrays of those layouts. It overwrites both.
class transform {
 public:
  /// `effort` is one of FFTW's flags. All but `FFTW_ESTIMATE` overwrite the arrays here too.
  transform(ferry::team team, const field& space, const field& spectrum, unsigned effort)
      : team_(std::move(team)),
        space_(space),
        spectrum_(spectrum),
        within_planes_(plan_along({1, 2}, {0}, space_, effort)),
        across_planes_(plan_along({0}, {1, 2}, spectrum_, effort)) {}

  void run() const {
    if (within_planes_) fftw_execute(within_planes_.get());
    team_.redistribute(space_, spectrum_);
    if (across_planes_) fftw_execute(across_planes_.get());
  }

 private:
  using plan = std::unique_ptr<fftw_plan_s, decltype(&fftw_destroy_plan)>;
  using dimensions = std::initializer_list<std::size_t>;

  static plan plan_along(dimensions transformed, dimensions repeated, const field& array, unsigned effort) {
    const ferry::tile<std::complex<double>, 3> own = array.local();
    if (own.empty()) return {nullptr, fftw_destroy_plan};
    const auto describe = [&own](dimensions chosen) {
      std::vector<fftw_iodim64> described;
      for (const std::size_t each : chosen) {
        const auto stride = static_cast<std::ptrdiff_t>(own.stride(each));
        described.push_back({static_cast<std::ptrdiff_t>(own.extent(each)), stride, stride});
      }
      return described;
    };
    auto* const data = reinterpret_cast<fftw_complex*>(own.data_handle());
    return {fftw_plan_guru64_dft(static_cast<int>(transformed.size()), describe(transformed).data(),
                                 static_cast<int>(repeated.size()), describe(repeated).data(), data, data, FFTW_FORWARD,
                                 effort),
            fftw_destroy_plan};
  }

  ferry::team team_;
  field space_;
  field spectrum_;
  plan within_planes_;
  plan across_planes_;
};

}  // namespace fft3d
