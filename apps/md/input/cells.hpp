#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace md {

/// Stands for any run of spaces and tabs.
inline constexpr char white_space = ' ';

struct cell {
  std::string text;  ///< Trimmed, and without its quotes.
  std::size_t start;
};

/// Quotes are as in RFC 4180. With `white_space`, a SMILES keeps its "|...|" extension.
std::vector<cell> cells_of(std::string_view row, char separator);

/// Whether the row ends within quotes, and so goes on in the next line.
bool ends_within_quotes(std::string_view row, char separator);

}  // namespace md
