#pragma once

#include "verdicts.hpp"

namespace advisor {

/// Shows loops as HTML, with their lines numbered and those behind the verdict marked.
class source_view {
 public:
  std::string as_html(const program_loop& loop, const judgement& judged);

 private:
  using marks = std::map<source_line, std::set<std::string>>;

  const std::vector<std::string>& lines_of(const std::string& path);
  std::string as_row(const source_line& place, const marks& marked);

  std::map<std::string, std::vector<std::string>> files_;
};

/// With U+FFFD in place of what is not UTF-8.
std::string as_valid_utf8(const std::string& text);

/// The same, escaped for a page.
std::string as_markup(const std::string& text);

}  // namespace advisor
