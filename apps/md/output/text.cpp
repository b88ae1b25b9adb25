#include "output/text.hpp"

#include <fmt/core.h>

#include <charconv>
#include <stdexcept>

namespace md {
namespace {

/// No line of a name or a value may pass for the end of the record, of its table or of its field.
std::string as_sdf_lines(std::string_view text) {
  std::string safe;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    if (line.find_first_not_of(" \t") == std::string_view::npos) continue;
    if (line.starts_with("$$$$") || line.starts_with("M  END")) safe += ' ';
    safe.append(line) += '\n';
  }
  return safe;
}

std::string sdf_field(property field) {
  std::ranges::replace_if(field.name, [](char each) { return each == '<' || each == '>' || each == '\n'; }, ' ');
  return fmt::format(">  <{}>\n{}\n", field.name, as_sdf_lines(field.value));
}

}  // namespace

std::string sdf_record(const record& input, const molecule& prepared, const structure& positions,
                       const std::vector<property>& results) {
  constexpr std::size_t coordinate_width = 10;
  std::string table = prepared.connection_table;
  std::size_t line = 0;
  for (const point& each : positions) {
    line = table.find('\n', line) + 1;
    for (const double coordinate : {each.x, each.y, each.z}) {
      const std::string digits = fixed(coordinate, 4);
      table.replace(line, coordinate_width, std::string(coordinate_width - digits.size(), ' ') + digits);
      line += coordinate_width;
    }
  }
  std::string text = fmt::format("{}  ferry-md          3D\n\n{}", as_sdf_lines(input.name), table);
  for (const property& field : results) text += sdf_field(field);
  const auto has = [](const std::vector<property>& fields, const std::string& name) {
    return std::ranges::find(fields, name, &property::name) != fields.end();
  };
  for (property field : input.properties) {
    for (bool is_taken = has(results, field.name); is_taken; is_taken = has(input.properties, field.name)) {
      field.name = "input_" + field.name;
    }
    text += sdf_field(field);
  }
  return text + "$$$$\n";
}

std::string csv_cell(std::string text) {
  if (text.find_first_of("=+-@") == 0) text.insert(text.begin(), '\'');
  if (text.find_first_of(",;\"") == std::string::npos) return text;
  std::string quoted = "\"";
  for (const char each : text) quoted.append(each == '"' ? 2 : 1, each);
  return quoted + '"';
}

std::string fixed(double value, int decimals) {
  if (!std::isfinite(value)) throw std::runtime_error("its energy is not finite. Check its coordinates");
  std::array<char, 340> digits{};
  char* const end = std::to_chars(digits.begin(), digits.end(), value, std::chars_format::fixed, decimals).ptr;
  const std::string text(digits.data(), end);
  return text.find_first_not_of("-0.") == std::string::npos && text[0] == '-' ? text.substr(1) : text;
}

}  // namespace md
