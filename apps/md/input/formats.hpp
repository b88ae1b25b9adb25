// Each reader borrows its lines.
#pragma once

#include "input/lines.hpp"
#include "input/record.hpp"

#include <functional>

namespace md {

using note_handler = std::function<void(const std::string&)>;

/// How surely a column or a data field of that title names its molecule. 0 is not.
int name_score(const std::string& title);

/// With "V2000" or "V3000", which no other line of numbers has.
bool is_versioned_counts_line(std::string_view line);
std::unique_ptr<record_source> read_sdf(line_reader& lines);

inline constexpr std::string_view mol2_start = "@<TRIPOS>MOLECULE";
std::unique_ptr<record_source> read_mol2(line_reader& lines);

/// SMILES files and CSV. `extension` only breaks a tie between separators.
std::unique_ptr<record_source> read_table(line_reader& lines, const std::string& extension, const note_handler& note);

}  // namespace md
