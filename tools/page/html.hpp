#pragma once

#include <string>
#include <string_view>

namespace page {

/// Safe between tags and within a quoted attribute.
std::string html_text(std::string_view text);

/// The start of a page that loads nothing. `style` adds to the rules for text, tables and charts.
std::string html_heading(std::string_view title, std::string_view style);

}  // namespace page
