#pragma once

#include <string>

namespace md {

/// Whether it has the syntax of one SMILES, with or without a "|...|" extension.
bool is_smiles(const std::string& text);

}  // namespace md
