#include "page/html.hpp"

#include <fmt/core.h>

namespace page {
namespace {

constexpr std::string_view common_style = R"(
body { font: 15px/1.45 system-ui, sans-serif; color: #1d2733; background: #fff; max-width: 1040px; margin: 0 auto; padding: 1em }
h1 { font-size: 1em; font-weight: normal; color: #566374 }
h2 { font-size: 1.7em; margin: .6em 0 0; overflow-wrap: anywhere }
h3 { font-size: 1.1em; margin: 1.3em 0 .2em }
section { border-top: 1px solid #ccd3db; padding-bottom: 1.5em }
p { margin: .3em 0 .6em }
code { overflow-wrap: anywhere }
svg { max-width: 100%; height: auto }
.aside { color: #566374 }
.good, .warning { padding: .5em .8em; border-left: 4px solid #009e73; background: #e9f7f1 }
.warning { border-color: #d55e00; background: #fdf0e6 }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; margin: .4em 0 }
th, td { padding: .15em .55em; text-align: right; white-space: nowrap }
th { border-bottom: 1px solid #ccd3db; font-weight: 600 }
.chart text { font-size: 12px; fill: #566374; text-anchor: middle }
.chart .end { text-anchor: end }
.line { fill: none; stroke: var(--colour); stroke-width: 2 }
.grid { --colour: #dde2e8; stroke-width: 1 }
.cut { --colour: #566374; stroke-width: 1; stroke-dasharray: 4 3 }
.area, .dot { fill: var(--colour, #9aa7b6) }
.area { fill-opacity: .6 }
.c0 { --colour: #0072b2 } .c1 { --colour: #e69f00 } .c2 { --colour: #009e73 } .c3 { --colour: #cc79a7 } .c4 { --colour: #56b4e9 }
)";

}  // namespace

std::string html_text(std::string_view text) {
  std::string escaped;
  for (const char each : text) {
    const bool is_markup = std::string_view("&<>\"'").find(each) != std::string_view::npos;
    escaped += is_markup ? fmt::format("&#{};", int{each}) : std::string(1, each);
  }
  return escaped;
}

std::string html_heading(std::string_view title, std::string_view style) {
  return fmt::format(
      "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
      "<meta name=\"viewport\" content=\"width=device-width\">\n<title>{}</title>\n<style>{}{}</style>\n",
      html_text(title), common_style, style);
}

}  // namespace page
