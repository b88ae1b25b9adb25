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

  struct spot {
    double x;
    double y;
  };

  chart(double width, double height, axis across, axis up);

  /// From zero, with round ticks, and reaching at least `high`.
  static axis from_zero(std::string label, double high);

  /// Logarithmic, over the powers of ten around these two.
  static axis in_decades(std::string label, double low, double high);

  void add_line(const std::vector<spot>& spots, const std::string& style);
  void add_area(std::vector<spot> spots, const std::string& style);
  void add_dot(spot at, const std::string& style, const std::string& tooltip);
  void add_label(spot above, const std::string& text);

  /// `description` is for those who cannot see it.
  [[nodiscard]] std::string as_svg(const std::string& description) const;

 private:
  [[nodiscard]] spot on_page(spot at) const noexcept;
  [[nodiscard]] std::string points_of(const std::vector<spot>& spots) const;

  double width_;
  double height_;
  axis across_;
  axis up_;
  std::string marks_;
};

}  // namespace page
