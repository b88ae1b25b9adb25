// SMILES files and CSV. The first lines decide the separator, the columns, and whether there is a title row.
#include "chem/smiles.hpp"
#include "input/cells.hpp"
#include "input/formats.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace md {
namespace {

constexpr std::size_t sampled_lines = 40;

bool is_comment(std::string_view line) { return trimmed(line).starts_with('#'); }

bool is_empty_row(std::string_view line) { return trimmed(line).find_first_not_of(" \t,;\"") == std::string::npos; }

/// Without the "#" that may come before a title row.
std::vector<std::string> titles_in(std::string_view line, char separator) {
  std::vector<std::string> titles;
  for (cell& each : cells_of(is_comment(line) ? trimmed(line).substr(1) : line, separator)) {
    titles.push_back(std::move(each.text));
  }
  return titles;
}

/// How surely a column holds the molecule itself, with its stereochemistry, and not a scaffold or the like. 0 is not.
int smiles_merit(const std::string& title) {
  const std::string lower = in_lower_case(title);
  if (lower.find("smiles") == std::string::npos) return 0;
  if (lower.starts_with("iso")) return 4;
  if (lower == "smiles") return 3;
  return lower.starts_with("canonical") || lower.starts_with("smiles") ? 2 : 1;
}

/// The first of the best, unless all have 0.
std::optional<std::size_t> best_column(const std::vector<std::string>& titles, int (*merit)(const std::string&)) {
  const auto best = std::ranges::max_element(titles, {}, merit);
  if (best == titles.end() || merit(*best) == 0) return std::nullopt;
  return static_cast<std::size_t>(best - titles.begin());
}

struct table_shape {
  char separator = white_space;
  std::size_t smiles_column = 0;
  std::size_t smiles_count = 0;  ///< In the sample.
  std::vector<std::string> titles{};
  std::size_t title_line = 0;  ///< From 1, or 0 for none.
};

/// A broken first molecule must not pass for a title row and vanish, so the title of its SMILES column must say so.
bool is_title_row(const std::vector<std::string>& titles, const table_shape& shape) {
  if (shape.smiles_column >= titles.size()) return false;
  const std::string title = in_lower_case(titles[shape.smiles_column]);
  const std::array words{"smiles", "smile", "smi", "structure", "molecule", "mol", "compound", "canonical", "isomeric"};
  const bool is_short = shape.separator != white_space || titles.size() <= 2 || shape.smiles_column == 0;
  return std::ranges::find(words, title) != words.end() || (is_short && title.find("smiles") != std::string::npos);
}

table_shape shape_with(char separator, const std::vector<std::string>& sample) {
  table_shape shape{separator};
  std::map<std::size_t, std::vector<std::size_t>> lines_by_column;
  for (std::size_t line = 0; line < sample.size(); ++line) {
    if (is_comment(sample[line]) && separator == white_space) continue;
    const std::vector<cell> cells = cells_of(sample[line], separator);
    for (std::size_t column = 0; column < cells.size(); ++column) {
      if (is_smiles(cells[column].text)) lines_by_column[column].push_back(line);
    }
  }
  for (const auto& [column, lines] : lines_by_column) {
    // A name or a formula may happen to be a SMILES, so a title outweighs the count.
    table_shape candidate{separator, column, lines.size()};
    for (std::size_t line = 0; line < lines.front(); ++line) {
      const std::vector<std::string> titles = titles_in(sample[line], separator);
      if (is_title_row(titles, candidate)) candidate = {separator, column, lines.size(), titles, line + 1};
    }
    const auto merit = [](const table_shape& each) {
      return std::pair(each.title_line != 0 ? smiles_merit(each.titles[each.smiles_column]) : 0, each.smiles_count);
    };
    if (merit(candidate) > merit(shape)) shape = candidate;
  }
  return shape;
}

table_shape shape_of(const std::vector<std::string>& sample, const std::string& extension) {
  std::string separators = " \t,;|";
  if (extension == ".csv") separators = ",;\t| ";
  if (extension == ".tsv" || extension == ".tab") separators = "\t,;| ";
  table_shape best{separators[0]};
  for (const char separator : separators) {
    const table_shape shape = shape_with(separator, sample);
    const auto merit = [&](const table_shape& each) {
      const bool has_tabbed_titles = each.separator == '\t' && each.titles.size() > 1;
      const bool splits =
          std::ranges::any_of(sample, [&](auto& line) { return cells_of(line, each.separator).size() > 1; });
      return std::tuple(each.smiles_count, each.title_line != 0, has_tabbed_titles, splits,
                        each.separator != white_space || each.smiles_column == 0);
    };
    if (merit(shape) > merit(best)) best = shape;
  }
  return best;
}

class table_source final : public record_source {
 public:
  table_source(line_reader& lines, const std::string& extension, const note_taker& note) : lines_(lines) {
    while (lines.peek() != nullptr && (is_empty_row(*lines.peek()) || lines.peek()->starts_with("sep="))) lines.take();
    std::vector<std::string> sample;
    for (std::size_t content = 0; content < sampled_lines && lines.peek(sample.size()) != nullptr;) {
      sample.push_back(*lines.peek(sample.size()));
      if (!is_comment(sample.back()) || sample.size() > 100 * sampled_lines) ++content;
    }
    shape_ = shape_of(sample, extension);
    if (shape_.smiles_count == 0 && !sample.empty()) adopt_titles_alone(sample[0]);
    for (std::size_t line = 1; line <= shape_.title_line; ++line) {
      const std::size_t number = lines.line_number();
      const std::string text = *lines.take();
      if (line == shape_.title_line || is_comment(text) || is_empty_row(text)) continue;
      note(fmt::format("line {} stands above the title row, and is left out: {:.80}", number, text));
    }
    if (std::ranges::count_if(shape_.titles, smiles_merit) > 1) {
      note(fmt::format("several columns hold SMILES. Taking '{}'", shape_.titles[shape_.smiles_column]));
    }
    std::vector<std::string> others = shape_.titles;
    if (!others.empty()) others[shape_.smiles_column].clear();
    name_column_ = best_column(others, name_merit).value_or(shape_.smiles_column == 0 ? 1 : 0);
  }

  std::optional<record> next() override {
    while (lines_.peek() != nullptr) {
      record found;
      found.line = lines_.line_number();
      const std::string row = take_row();
      const bool repeats_titles = shape_.title_line != 0 && titles_in(row, shape_.separator) == shape_.titles;
      if (is_empty_row(row) || repeats_titles) continue;
      fill(found, row);
      const bool is_full = cells_of(row, shape_.separator).size() == shape_.titles.size();
      if (!is_comment(row) || (shape_.smiles_column != 0 && (is_full || is_smiles(found.text)))) return found;
    }
    return std::nullopt;
  }

 private:
  /// For a file that starts with no valid SMILES at all.
  void adopt_titles_alone(const std::string& line) {
    for (const char separator : {',', ';', '\t', white_space}) {
      const std::vector<std::string> titles = titles_in(line, separator);
      const std::optional<std::size_t> column = best_column(titles, smiles_merit);
      if (!column || (titles.size() == 1 && separator != white_space)) continue;
      shape_ = {separator, *column, 0, titles, 1};
      return;
    }
  }

  /// A quoted cell may hold line ends. A quote that is never closed, or would swallow a molecule, is only a character.
  std::string take_row() {
    std::string row = *lines_.take();
    if (shape_.separator == white_space) return row;
    std::string joined = row;
    std::size_t more = 0;
    for (; ends_within_quotes(joined, shape_.separator); ++more) {
      const std::string* const line = lines_.peek(more);
      if (line == nullptr || more == sampled_lines) return row;
      const std::vector<cell> cells = cells_of(*line, shape_.separator);
      const bool has_smiles = shape_.smiles_column < cells.size() && is_smiles(cells[shape_.smiles_column].text);
      if (has_smiles && shape_.smiles_column < cells_of(row, shape_.separator).size() - 1) return row;
      joined += '\n' + *line;
    }
    for (; more != 0; --more) lines_.take();
    return joined;
  }

  void fill(record& found, std::string_view row) const {
    const std::vector<cell> cells = cells_of(row, shape_.separator);
    if (shape_.smiles_column < cells.size()) found.text = cells[shape_.smiles_column].text;
    if (found.text.empty()) found.defect = "its SMILES is missing. Fill it in, or remove the row";
    if (name_column_ < cells.size()) {
      const cell& name = cells[name_column_];
      const std::string_view rest = row.substr(name.start);
      const bool runs_on = shape_.separator == white_space && name_column_ > shape_.smiles_column &&
                           name_column_ + 1 >= shape_.titles.size() && !rest.starts_with('"');
      found.name = runs_on ? trimmed(rest.substr(0, rest.find('\t'))) : name.text;
    }
    for (std::size_t column = 0; column < std::min(cells.size(), shape_.titles.size()); ++column) {
      if (column == shape_.smiles_column || column == name_column_ || shape_.titles[column].empty()) continue;
      found.properties.push_back({shape_.titles[column], cells[column].text});
    }
  }

  line_reader& lines_;
  table_shape shape_;
  std::size_t name_column_ = 0;
};

}  // namespace

std::unique_ptr<record_source> read_table(line_reader& lines, const std::string& extension, const note_taker& note) {
  return std::make_unique<table_source>(lines, extension, note);
}

}  // namespace md
