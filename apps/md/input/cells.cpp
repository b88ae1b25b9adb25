#include "input/cells.hpp"

#include "input/lines.hpp"

namespace md {
namespace {

constexpr std::size_t nowhere = std::string_view::npos;

struct split_row {
  std::vector<cell> cells;
  bool is_open = false;
};

/// Appends what stands within the quote at `start`. Returns the place after its end, or `nowhere`.
std::size_t unquote(std::string_view row, std::size_t start, std::string& text) {
  for (std::size_t at = start + 1; at < row.size(); ++at) {
    if (row[at] == '"') {
      ++at;
      if (!row.substr(at).starts_with('"')) return at;
    }
    text += row[at];
  }
  return nowhere;
}

split_row split(std::string_view row, char separator) {
  const std::string_view ends = separator == white_space ? std::string_view(" \t") : std::string_view(&separator, 1);
  const std::string_view padding = separator == '\t' ? " " : " \t";
  split_row found;
  for (std::size_t at = 0; at <= row.size();) {
    const std::size_t start = std::min(row.find_first_not_of(padding, at), row.size());
    if (separator == white_space && start == row.size()) break;
    std::string text;
    at = row.substr(start).starts_with('"') ? unquote(row, start, text) : start;
    if (at == nowhere) {
      found.is_open = true;
      text.clear();
      at = start;
    }
    std::size_t end = std::min(row.find_first_of(ends, at), row.size());
    if (separator == white_space && found.cells.empty() && row.substr(end).starts_with(" |")) {
      const std::size_t closing = row.find('|', end + 2);
      if (closing != nowhere && row[end + 2] != ' ') end = closing + 1;
    }
    text += row.substr(at, end - at);
    found.cells.push_back({std::string(trimmed(text)), start});
    at = end + 1;
  }
  return found;
}

}  // namespace

std::vector<cell> cells_of(std::string_view row, char separator) { return split(row, separator).cells; }

bool ends_within_quotes(std::string_view row, char separator) { return split(row, separator).is_open; }

}  // namespace md
