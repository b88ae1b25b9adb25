#include "input/table_shape.hpp"

#include "chem/smiles.hpp"
#include "input/formats.hpp"

#include <algorithm>
#include <map>

namespace md {
namespace {

/// The first of the best, unless all have 0.
std::optional<std::size_t> best_column(const std::vector<std::string>& titles, int (*score)(const std::string&)) {
  const auto best = std::ranges::max_element(titles, {}, score);
  if (best == titles.end() || score(*best) == 0) return std::nullopt;
  return static_cast<std::size_t>(best - titles.begin());
}

/// A broken first molecule must not pass for a title row and vanish, so the title of its SMILES column must say so.
bool is_title_row(const std::vector<std::string>& titles, const table_shape& shape) {
  if (shape.smiles_column >= titles.size()) return false;
  const std::string title = in_lower_case(titles[shape.smiles_column]);
  const std::array words{"smiles", "smile", "smi", "structure", "molecule", "mol", "compound", "canonical", "isomeric"};
  const bool is_short = shape.separator != white_space || titles.size() <= 2 || shape.smiles_column == 0;
  return std::ranges::find(words, title) != words.end() || (is_short && smiles_score(title) != 0);
}

/// By column: the lines that have a valid SMILES there.
std::map<std::size_t, std::vector<std::size_t>> find_smiles(const std::vector<std::string>& sample, char separator) {
  std::map<std::size_t, std::vector<std::size_t>> found;
  for (std::size_t line = 0; line < sample.size(); ++line) {
    if (is_comment(sample[line]) && separator == white_space) continue;
    const std::vector<cell> cells = cells_of(sample[line], separator);
    for (std::size_t column = 0; column < cells.size(); ++column) {
      if (is_smiles(cells[column].text)) found[column].push_back(line);
    }
  }
  return found;
}

/// A name or a formula may happen to be a SMILES. So a title outweighs the count, and the first column counts double.
std::pair<int, std::size_t> score_of_column(const table_shape& shape) {
  const int by_title = shape.title_line != 0 ? smiles_score(shape.titles[shape.smiles_column]) : 0;
  return {by_title, shape.smiles_count * (shape.smiles_column == 0 ? 2 : 1)};
}

table_shape shape_with(char separator, const std::vector<std::string>& sample) {
  table_shape best{separator};
  for (const auto& [column, lines] : find_smiles(sample, separator)) {
    table_shape candidate{separator, column, lines.size()};
    const std::size_t width = cells_of(sample[lines.front()], separator).size();
    for (std::size_t line = 0; line < lines.front(); ++line) {
      const std::vector<std::string> titles = titles_in(sample[line], separator);
      const bool is_prose = is_comment(sample[line]) && titles.size() > width;
      if (!is_prose && is_title_row(titles, candidate)) candidate = {separator, column, lines.size(), titles, line + 1};
    }
    if (score_of_column(candidate) > score_of_column(best)) best = candidate;
  }
  return best;
}

auto score_of_separator(const table_shape& shape, const std::vector<std::string>& sample) {
  const bool has_tabbed_titles = shape.separator == '\t' && shape.titles.size() > 1;
  const auto is_split = [&](const std::string& line) { return cells_of(line, shape.separator).size() > 1; };
  const bool keeps_names_whole = shape.separator != white_space || shape.smiles_column == 0;
  return std::tuple(shape.smiles_count, shape.title_line != 0, has_tabbed_titles, std::ranges::any_of(sample, is_split),
                    keeps_names_whole);
}

/// For a file that starts with no valid SMILES at all.
std::optional<table_shape> shape_from_titles(const std::string& line) {
  for (const char separator : {',', ';', '\t', white_space}) {
    const std::vector<std::string> titles = titles_in(line, separator);
    const std::optional<std::size_t> column = best_column(titles, smiles_score);
    if (column && (titles.size() > 1 || separator == white_space)) return table_shape{separator, *column, 0, titles, 1};
  }
  return std::nullopt;
}

}  // namespace

table_shape shape_of(const std::vector<std::string>& sample, const std::string& extension) {
  std::string separators = " \t,;|";
  if (extension == ".csv") separators = ",;\t| ";
  if (extension == ".tsv" || extension == ".tab") separators = "\t,;| ";
  table_shape best{separators[0]};
  for (const char separator : separators) {
    const table_shape shape = shape_with(separator, sample);
    if (score_of_separator(shape, sample) > score_of_separator(best, sample)) best = shape;
  }
  if (best.smiles_count == 0 && !sample.empty()) best = shape_from_titles(sample[0]).value_or(best);

  std::vector<std::string> others = best.titles;
  if (!others.empty()) others[best.smiles_column].clear();
  best.name_column = best_column(others, name_score).value_or(best.smiles_column == 0 ? 1 : 0);
  return best;
}

bool is_comment(std::string_view line) { return trimmed(line).starts_with('#'); }

std::vector<std::string> titles_in(std::string_view line, char separator) {
  std::vector<std::string> titles;
  for (cell& each : cells_of(is_comment(line) ? trimmed(line).substr(1) : line, separator)) {
    titles.push_back(std::move(each.text));
  }
  return titles;
}

int smiles_score(const std::string& title) {
  const std::string lower = in_lower_case(title);
  if (lower.find("smiles") == std::string::npos) return 0;
  if (lower.starts_with("iso")) return 4;
  if (lower == "smiles") return 3;
  return lower.starts_with("canonical") || lower.starts_with("smiles") ? 2 : 1;
}

}  // namespace md
