#include "source_view.hpp"

#include "page/html.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <filesystem>
#include <fstream>

namespace advisor {
namespace {

constexpr unsigned most_lines = 30;
constexpr std::size_t longest_line = 400;

/// Clang counts LF, CR LF and a lone CR as the ends of lines.
std::vector<std::string> split_into_lines(std::istream& file) {
  std::vector<std::string> lines(1);
  char before = '\0';
  for (char next = '\0'; file.get(next); before = next) {
    if (next != '\n' && next != '\r') lines.back() += next;
    if (next == '\r' || (next == '\n' && before != '\r')) lines.emplace_back();
  }
  return lines;
}

std::string shortened(const std::string& line) {
  const std::string start = fmt::format("{:.{}}", line, longest_line);  // It cuts between characters.
  return start.size() < line.size() ? start + "..." : line;
}

}  // namespace

std::string as_valid_utf8(const std::string& text) {
  using nlohmann::json;
  return json::parse(json(text).dump(-1, ' ', false, json::error_handler_t::replace)).get<std::string>();
}

std::string as_markup(const std::string& text) {
  std::string markup = page::html_text(as_valid_utf8(text));
  const auto is_control = [](unsigned char each) { return each < ' ' && each != '\t'; };
  std::ranges::replace_if(markup, is_control, ' ');
  return markup;
}

const std::vector<std::string>& source_view::lines_of(const std::string& path) {
  const auto [known, is_new] = files_.try_emplace(path);
  std::error_code ignored;
  if (is_new && std::filesystem::is_regular_file(path, ignored)) {
    std::ifstream file(path, std::ios::binary);
    if (file) known->second = split_into_lines(file);
  }
  return known->second;
}

std::string source_view::as_row(const source_line& place, const marks& marked) {
  const std::vector<std::string>& lines = lines_of(place.file);
  if (place.line == 0 || place.line > lines.size()) return {};
  const std::string code = as_markup(shortened(as_valid_utf8(lines[place.line - 1])));
  const auto mark = marked.find(place);
  if (mark == marked.end()) return fmt::format("<span><i>{}</i>{}</span>", place.line, code);
  return fmt::format("<mark><i>{}</i>{}<b>{}</b></mark>", place.line, code,
                     as_markup(fmt::format("{}", fmt::join(mark->second, ", "))));
}

std::string source_view::as_html(const program_loop& loop, const judgement& judged) {
  if (lines_of(loop.place.file).size() < loop.place.line) {
    return fmt::format("<p class=\"aside\">{} cannot be read, or has changed since the build.</p>\n",
                       as_markup(loop.place.file));
  }
  marks marked;
  for (const finding& each : judged.findings) {
    const std::string kind = each.operation == "private" ? each.operation : name_of(each.calls_for);
    for (const source_line& place : {each.first, each.second})
      marked[place].insert(each.variable.empty() ? kind : each.variable + ": " + kind);
  }
  const unsigned last = std::min(loop.end.line, loop.start.line + most_lines - 1);
  std::string html = "<pre>";
  for (unsigned line = loop.start.line; line <= last; ++line) html += as_row({loop.place.file, line}, marked);
  if (last < loop.end.line) html += fmt::format("<em>The loop goes on to line {}.</em>", loop.end.line);

  const std::string* file = nullptr;
  for (const auto& [place, labels] : marked) {
    if (place.file.empty() || (place.file == loop.place.file && loop.start.line <= place.line && place.line <= last))
      continue;
    if (file == nullptr || *file != place.file)
      html += fmt::format("<em>{}</em>", as_markup(std::filesystem::path(place.file).filename()));
    file = &place.file;
    html += as_row(place, marked);
  }
  html += "</pre>\n";
  if (html.find("\uFFFD") != std::string::npos) html += "<p class=\"aside\">\uFFFD marks text that is not UTF-8.</p>\n";
  return html;
}

}  // namespace advisor
