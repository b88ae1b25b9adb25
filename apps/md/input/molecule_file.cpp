#include "input/molecule_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

namespace md {
namespace {

std::string extension_of(const std::string& path) {
  const std::filesystem::path name = in_lower_case(path);
  return (name.extension() == ".gz" ? name.stem() : name).extension();
}

/// The content decides. An extension counts only where that says nothing.
std::unique_ptr<record_source> source_for(const std::string& path, line_reader& lines, const note_taker& note) {
  constexpr std::size_t sampled_lines = 200;
  for (std::size_t skipped = 0; skipped < sampled_lines && lines.peek(skipped) != nullptr; ++skipped) {
    const std::string& line = *lines.peek(skipped);
    if (trimmed(line) == mol2_start) return read_mol2(lines);
    if (line.starts_with("M  END") || (is_counts_line(line) && line.find('V') != std::string::npos)) {
      return read_sdf(lines);
    }
  }
  const std::string extension = extension_of(path);
  if (extension == ".sdf" || extension == ".sd" || extension == ".mol") return read_sdf(lines);
  if (extension == ".mol2") return read_mol2(lines);
  for (const char* other : {".pdb", ".pdbqt", ".xyz", ".cif", ".gro", ".cdxml", ".cml", ".mae", ".inchi", ".json"}) {
    if (extension != other) continue;
    throw std::runtime_error(fmt::format("cannot read {}: {} files are not supported. Convert it to SDF", path, other));
  }
  return read_table(lines, extension, note);
}

std::string name_for(const record& found) {
  std::string name = found.name;
  for (const property& field : found.properties) {
    const std::string title = in_lower_case(field.name);
    if (name.empty() && (title == "name" || title == "id")) name = trimmed(field.value);
  }
  std::ranges::replace_if(name, [](unsigned char each) { return each < ' ' || each == 0x7F; }, ' ');
  return name.empty() ? fmt::format("record_{}", found.number) : name;
}

}  // namespace

molecule_file::molecule_file(const std::string& path, const note_taker& note)
    : lines_(path), source_(source_for(path, lines_, note)) {}

std::optional<record> molecule_file::next() {
  std::optional<record> found = source_->next();
  if (!found) return found;
  found->number = ++count_;
  found->name = name_for(*found);
  return found;
}

}  // namespace md
