#pragma once

#include <string>
#include <vector>

namespace page {

/// A small plot as inline SVG. Its look comes from the report's style sheet, through the classes that it is given.
class chart {
 public:
  struct axis {
    std::string label;
    double low;
    double high;
    std::vector<double> ticks;
    bool is_logarithmic = false;
  };

  struct point {
    double x;
    double y;
  };

  chart(double width, double height, axis across, axis up);

  /// From zero, with round ticks, and reaching at least `high`.
  static axis from_zero(std::string label, double high);

  /// Logarithmic, over the powers of ten around these two.
  static axis in_decades(std::string label, double low, double high);

  void add_line(const std::vector<point>& positions, const std::string& style);
  void add_area(std::vector<point> positions, const std::string& style);
  void add_dot(point at, const std::string& style, const std::string& tooltip);
  void add_label(point above, const std::string& text);

  /// `description` is for those who cannot see it.
  [[nodiscard]] std::string as_svg(const std::string& description) const;

 private:
  [[nodiscard]] point on_page(point at) const noexcept;
  [[nodiscard]] std::string points_of(const std::vector<point>& positions) const;

  double width_;
  double height_;
  axis across_;
  axis up_;
  std::string marks_;
};

}  // namespace page
