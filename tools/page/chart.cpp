#include "page/chart.hpp"

#include "page/html.hpp"

#include <fmt/core.h>

#include <cmath>

namespace page {
namespace {

constexpr double top_margin = 10;
constexpr double right_margin = 18;
constexpr double bottom_margin = 38;

/// From 0 at the axis's low end to 1 at its high end.
double fraction_along(const chart::axis& scale, double value) {
  if (scale.is_logarithmic) return std::log(value / scale.low) / std::log(scale.high / scale.low);
  return (value - scale.low) / (scale.high - scale.low);
}

}  // namespace

chart::chart(double width, double height, axis across, axis up)
    : width_(width), height_(height), across_(std::move(across)), up_(std::move(up)) {}

chart::axis chart::from_zero(std::string label, double high) {
  const double decade = std::pow(10, std::floor(std::log10(high / 5)));
  double step = 10 * decade;
  for (const double factor : {5, 2, 1}) {
    if (5 * factor * decade >= high) step = factor * decade;
  }
  axis made{std::move(label), 0, 0, {0}};
  while (made.ticks.back() < high * (1 - 1e-9)) made.ticks.push_back(made.ticks.back() + step);
  made.high = made.ticks.back();
  return made;
}

chart::axis chart::in_decades(std::string label, double low, double high) {
  axis made{std::move(label), std::pow(10, std::floor(std::log10(low))), 0, {}, true};
  made.ticks = {made.low, 10 * made.low};
  while (made.ticks.back() < high) made.ticks.push_back(10 * made.ticks.back());
  made.high = made.ticks.back();
  return made;
}

chart::point chart::on_page(point at) const noexcept {
  const double left_margin = up_.ticks.empty() ? right_margin : 54;
  const double across = fraction_along(across_, at.x);
  const double down = 1 - fraction_along(up_, at.y);
  return {left_margin + across * (width_ - left_margin - right_margin),
          top_margin + down * (height_ - top_margin - bottom_margin)};
}

std::string chart::points_of(const std::vector<point>& positions) const {
  std::string points;
  for (const point each : positions) points += fmt::format("{:.1f},{:.1f} ", on_page(each).x, on_page(each).y);
  return points;
}

void chart::add_line(const std::vector<point>& positions, const std::string& style) {
  marks_ += fmt::format(R"(<polyline class="line {}" points="{}"/>)", style, points_of(positions));
}

void chart::add_area(std::vector<point> positions, const std::string& style) {
  positions.push_back({positions.back().x, up_.low});
  positions.push_back({positions.front().x, up_.low});
  marks_ += fmt::format(R"(<polygon class="area {}" points="{}"/>)", style, points_of(positions));
}

void chart::add_dot(point at, const std::string& style, const std::string& tooltip) {
  marks_ += fmt::format(R"(<circle class="dot {}" cx="{:.1f}" cy="{:.1f}" r="3.5"><title>{}</title></circle>)", style,
                        on_page(at).x, on_page(at).y, html_text(tooltip));
}

void chart::add_label(point above, const std::string& text) {
  marks_ +=
      fmt::format(R"(<text x="{:.1f}" y="{:.1f}">{}</text>)", on_page(above).x, on_page(above).y - 7, html_text(text));
}

std::string chart::as_svg(const std::string& description) const {
  const point origin = on_page({across_.low, up_.low});
  const point far = on_page({across_.high, up_.high});
  std::string frame = fmt::format(R"(<polyline class="line grid" points="{}"/>)",
                                  points_of({{across_.low, up_.low}, {across_.high, up_.low}}));
  for (const double tick : up_.ticks) {
    frame += fmt::format(R"(<polyline class="line grid" points="{}"/>)",
                         points_of({{across_.low, tick}, {across_.high, tick}}));
    frame += fmt::format(R"(<text class="end" x="{:.1f}" y="{:.1f}">{:g}</text>)", origin.x - 6,
                         on_page({across_.low, tick}).y + 4, tick);
  }
  for (const double tick : across_.ticks) {
    frame += fmt::format(R"(<text x="{:.1f}" y="{:.1f}">{:g}</text>)", on_page({tick, up_.low}).x, origin.y + 15, tick);
  }
  frame += fmt::format(R"(<text x="{:.1f}" y="{:.1f}">{}</text>)", (origin.x + far.x) / 2, height_ - 5,
                       html_text(across_.label));
  frame += fmt::format(R"svg(<text transform="translate(12 {:.1f}) rotate(-90)">{}</text>)svg", (origin.y + far.y) / 2,
                       html_text(up_.label));
  return fmt::format(R"(<svg class="chart" width="{0}" viewBox="0 0 {0} {1}" role="img" aria-label="{2}">{3}{4}</svg>)",
                     width_, height_, html_text(description), frame, marks_) +
         '\n';
}

}  // namespace page
