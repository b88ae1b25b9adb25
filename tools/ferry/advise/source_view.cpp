#include "source_view.hpp"

#include "page/html.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <filesystem>
#include <fstream>

namespace advisor {
namespace {

constexpr unsigned most_lines = 30;
constexpr std::size_t longest_line = 400;

bool is_utf8(const std::string& text) {
  using handler = nlohmann::json::error_handler_t;
  const nlohmann::json value = text;
  return value.dump(-1, ' ', false, handler::ignore) == value.dump(-1, ' ', false, handler::replace);
}

/// Clang counts LF, CR LF and a lone CR as the ends of lines.
std::vector<std::string> split_into_lines(std::istream& file) {
  std::vector<std::string> lines(1);
  char before = '\0';
  for (char next = '\0'; file.get(next); before = next) {
    if (next != '\n' && next != '\r') lines.back() += next;
    if (next == '\r' || (next == '\n' && before != '\r')) lines.emplace_back();
  }
  if (lines.front().starts_with("\xef\xbb\xbf")) lines.front().erase(0, 3);
  return lines;
}

std::string shortened(std::string line) {
  if (line.size() <= longest_line) return line;
  std::size_t end = longest_line;
  while (end > 0 && (line[end] & 0xc0) == 0x80) --end;
  return line.substr(0, end) + "...";
}

}  // namespace

std::string as_markup(const std::string& text) {
  const bool is_latin1 = !is_utf8(text);
  std::string markup;
  for (const char each : page::html_text(text)) {
    const auto byte = static_cast<unsigned char>(each);
    const bool is_control = byte < ' ' && each != '\t';
    markup += byte >= 0x80 && is_latin1 ? fmt::format("&#{};", byte) : std::string(1, is_control ? ' ' : each);
  }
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
  const std::string code = as_markup(shortened(lines[place.line - 1]));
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
  return html + "</pre>\n";
}

}  // namespace advisor
