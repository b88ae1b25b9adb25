// SMILES files and CSV.
#include "chem/smiles.hpp"
#include "input/cells.hpp"
#include "input/formats.hpp"
#include "input/table_shape.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace md {
namespace {

constexpr std::size_t sampled_lines = 40;

bool is_empty_row(std::string_view line) { return trimmed(line).find_first_not_of(" \t,;\"") == std::string::npos; }

class table_source final : public record_source {
 public:
  table_source(line_reader& lines, const std::string& extension, const note_handler& note) : lines_(lines) {
    while (lines.peek() != nullptr && (is_empty_row(*lines.peek()) || lines.peek()->starts_with("sep="))) lines.take();
    std::vector<std::string> sample;
    for (std::size_t content = 0; content < sampled_lines && lines.peek(sample.size()) != nullptr;) {
      sample.push_back(*lines.peek(sample.size()));
      if (!is_comment(sample.back()) || sample.size() > 100 * sampled_lines) ++content;
    }
    shape_ = shape_of(sample, extension);
    for (std::size_t line = 1; line <= shape_.title_line; ++line) {
      const std::size_t number = lines.line_number();
      const std::string text = *lines.take();
      if (line == shape_.title_line || is_comment(text) || is_empty_row(text)) continue;
      note(fmt::format("line {} stands above the title row, and is left out: {:.80}", number, text));
    }
    if (std::ranges::count_if(shape_.titles, smiles_score) > 1) {
      note(fmt::format("several columns hold SMILES. Taking '{}'", shape_.titles[shape_.smiles_column]));
    }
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
    if (shape_.name_column < cells.size()) {
      const cell& name = cells[shape_.name_column];
      const std::string_view rest = row.substr(name.start);
      const bool runs_on = shape_.separator == white_space && shape_.name_column > shape_.smiles_column &&
                           shape_.name_column + 1 >= shape_.titles.size() && !rest.starts_with('"');
      found.name = runs_on ? trimmed(rest.substr(0, rest.find('\t'))) : name.text;
    }
    for (std::size_t column = 0; column < std::min(cells.size(), shape_.titles.size()); ++column) {
      if (column == shape_.smiles_column || column == shape_.name_column || shape_.titles[column].empty()) continue;
      found.properties.push_back({shape_.titles[column], cells[column].text});
    }
  }

  line_reader& lines_;
  table_shape shape_;
};

}  // namespace

std::unique_ptr<record_source> read_table(line_reader& lines, const std::string& extension, const note_handler& note) {
  return std::make_unique<table_source>(lines, extension, note);
}

}  // namespace md
