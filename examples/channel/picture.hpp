#pragma once

#include <ferry/tile.hpp>

#include <png.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

namespace channel {

using colour = std::array<std::uint8_t, 3>;

/// From dark blue at 0 to yellow at 1.
inline colour colour_of(double share) {
  const double t = std::clamp(share, 0.0, 1.0);
  return {static_cast<std::uint8_t>(25 + 225 * t * t), static_cast<std::uint8_t>(30 + 190 * t),
          static_cast<std::uint8_t>(90 + 180 * t * (1 - t) - 30 * t)};
}

/// Colours each cell by its speed, and draws the profile of the first column over them as white bars.
inline void write_picture(const std::string& path, ferry::tile<const double, 2> speed, double top_speed) {
  constexpr std::size_t zoom = 10;
  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  image.format = PNG_FORMAT_RGB;
  image.width = static_cast<png_uint_32>(speed.extent(0) * zoom);
  image.height = static_cast<png_uint_32>(speed.extent(1) * zoom);
  std::vector<colour> pixels;
  for (std::size_t row = 0; row < image.height; ++row) {
    const double bar_length = row % zoom / 2 == 2 ? speed(0, row / zoom) / top_speed * image.width / 3 : 0;
    for (std::size_t column = 0; column < image.width; ++column) {
      const bool is_on_bar = static_cast<double>(column) < bar_length;
      pixels.push_back(is_on_bar ? colour{255, 255, 255} : colour_of(speed(column / zoom, row / zoom) / top_speed));
    }
  }
  if (png_image_write_to_file(&image, path.c_str(), 0, pixels.data(), 0, nullptr) == 0) {
    throw std::runtime_error("cannot write " + path + ": " + image.message);
  }
}

}  // namespace channel
