// Structures and users' text in the formats that ferry-md writes.
#pragma once

#include "input/record.hpp"

namespace md {

/// One SDF record: the input's name, `results`, and the input's data fields, which get "input_" where names clash.
std::string sdf_record(const record& input, const molecule& prepared, const structure& positions,
                       const std::vector<property>& results);

/// A cell that a spreadsheet shows as text, and never runs as a formula.
std::string csv_cell(std::string text);

/// With no sign on a zero. Throws `std::runtime_error` unless it is finite.
std::string fixed(double value, int decimals);

}  // namespace md
