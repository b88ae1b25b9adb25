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

/// For a page in UTF-8. What is in another encoding becomes U+FFFD.
std::string as_markup(const std::string& text);

}  // namespace advisor
