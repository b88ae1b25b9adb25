// SDF and molfiles. A record is found by its counts line, since the blank lines of its header are often lost or
// doubled.
#include "input/formats.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

namespace md {
namespace {

bool is_separator(std::string_view line) { return trimmed(line) == "$$$$"; }

bool is_table_end(std::string_view line) { return line.starts_with("M ") && trimmed(line.substr(1)) == "END"; }

/// Old files leave out the version.
bool is_counts_line(std::string_view line) {
  const std::string_view content = trimmed(line);
  const bool has_version = content.ends_with("V2000") || content.ends_with("V3000");
  const std::string_view numbers = content.substr(0, content.size() - (has_version ? 5 : 0));
  const bool has_columns = line.size() >= 15 && line[2] != ' ' && line[5] != ' ' && line.find(' ') != std::string::npos;
  return (has_version || has_columns) && numbers.size() >= 3 &&
         numbers.find_first_not_of(" \t0123456789") == std::string::npos;
}

/// "2D" or "3D" if this is a header's second line, which has that after the program's name and the date.
std::string_view dimensions_in(std::string_view line) {
  const std::string_view code = line.substr(std::min<std::size_t>(20, line.size()), 2);
  const bool follows_date = !code.empty() && line.substr(17, 3).find_first_not_of(" 0123456789") == std::string::npos;
  return follows_date && (code == "2D" || code == "3D") ? code : "";
}

/// The title is the last text before the program's line. Without that, it is the first of three lines, or the first
/// text.
std::string title_in(const std::vector<std::string>& header) {
  const auto program = std::ranges::find_if(header, [](auto& line) { return !dimensions_in(line).empty(); });
  if (program == header.end() && header.size() == 3) return std::string(trimmed(header[0]));
  std::vector<std::string> texts;
  std::copy_if(header.begin(), program, std::back_inserter(texts), [](auto& line) { return !trimmed(line).empty(); });
  if (texts.empty()) return "";
  return std::string(trimmed(program != header.end() ? texts.back() : texts.front()));
}

/// RDKit would first allocate them all.
bool announces_too_many_atoms(std::string_view line) {
  constexpr std::string_view counts = "M  V30 COUNTS ";
  if (!line.starts_with(counts)) return false;
  const std::string_view rest = trimmed(line.substr(counts.size()));
  unsigned atoms = 0;
  const std::errc failure = std::from_chars(rest.data(), rest.data() + rest.size(), atoms).ec;
  return failure == std::errc::result_out_of_range || atoms > most_atoms;
}

class sdf_source final : public record_source {
 public:
  explicit sdf_source(line_reader& lines) : lines_(lines) {}

  std::optional<record> next() override {
    while (lines_.peek() != nullptr) {
      record found;
      found.format = notation::molfile;
      found.line = lines_.line_number();
      const std::vector<std::string> header = take_header();
      found.name = title_in(header);
      const bool has_table = continues();
      if (has_table) {
        take_table(header, found);
        take_fields(found);
      } else {
        found.defect = "it has no counts line, and so no atoms. Export it again as SDF";
      }
      if (lines_.peek() != nullptr && is_separator(*lines_.peek())) lines_.take();
      if (has_table || std::ranges::any_of(header, [](auto& line) { return !trimmed(line).empty(); })) return found;
    }
    return std::nullopt;
  }

 private:
  bool continues() { return lines_.peek() != nullptr && !is_separator(*lines_.peek()); }

  /// Whether the next record's counts line is at most that many lines ahead, with no separator before it.
  bool runs_into_next_record(std::size_t within) {
    for (std::size_t skipped = 0; skipped <= within; ++skipped) {
      const std::string* const line = lines_.peek(skipped);
      if (line == nullptr || is_separator(*line) || is_table_end(*line) || line->starts_with('>')) return false;
      if (is_versioned_counts_line(*line)) return true;
    }
    return false;
  }

  std::vector<std::string> take_header() {
    constexpr std::size_t most_kept = 100;
    std::vector<std::string> header;
    while (continues() && !is_counts_line(*lines_.peek())) {
      if (header.size() == most_kept) header.erase(header.begin() + 1);
      header.push_back(*lines_.take());
    }
    return header;
  }

  void take_table(const std::vector<std::string>& header, record& found) {
    std::string_view dimensions;
    for (const std::string& line : header) dimensions = std::max(dimensions, dimensions_in(line));
    found.text = fmt::format("\n{:20}{}\n\n{}\n", "", dimensions, *lines_.take());
    while (continues() && !lines_.peek()->starts_with('>')) {
      if (runs_into_next_record(0)) break;
      std::string line = *lines_.take();
      if (is_table_end(line)) break;
      if (announces_too_many_atoms(line)) {
        found.defect = fmt::format("it has more than {} atoms, which is the limit. Leave it out", most_atoms);
      }
      line.erase(line.find_last_not_of(" \t") + 1);
      if (found.defect.empty() && !line.empty()) found.text += line + '\n';
    }
    found.text += "M  END\n";
  }

  /// Molfiles that were joined have no separators, so the next header may follow at once.
  void take_fields(record& found) {
    bool is_in_value = false;
    while (continues() && !runs_into_next_record(is_in_value ? 0 : 3)) {
      const std::string line = *lines_.take();
      const std::size_t open = line.find('<');
      const std::size_t close = line.rfind('>');
      if (line.starts_with('>') && open < close && close != std::string::npos) {
        found.properties.push_back({line.substr(open + 1, close - open - 1), ""});
        is_in_value = true;
      } else if (trimmed(line).empty()) {
        is_in_value = false;
      } else if (!found.properties.empty()) {
        std::string& value = found.properties.back().value;
        value += value.empty() ? line : '\n' + line;
      }
    }
  }

  line_reader& lines_;
};

}  // namespace

bool is_versioned_counts_line(std::string_view line) {
  return is_counts_line(line) && line.find('V') != std::string_view::npos;
}

std::unique_ptr<record_source> read_sdf(line_reader& lines) { return std::make_unique<sdf_source>(lines); }

}  // namespace md
