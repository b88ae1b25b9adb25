// What the first lines of a table say about its separator, its title row and its columns.
#pragma once

#include "input/cells.hpp"

namespace md {

struct table_shape {
  char separator = white_space;
  std::size_t smiles_column = 0;
  std::size_t smiles_count = 0;  ///< Of the valid ones in the sample.
  std::vector<std::string> titles{};
  std::size_t title_line = 0;  ///< From 1, or 0 for none.
  std::size_t name_column = 1;
};

/// `extension` only breaks a tie between separators.
table_shape shape_of(const std::vector<std::string>& sample, const std::string& extension);

bool is_comment(std::string_view line);

/// Without the "#" that may come before a title row.
std::vector<std::string> titles_in(std::string_view line, char separator);

/// How surely a column holds the molecule itself, with its stereochemistry, and not a scaffold or the like. 0 is not.
int smiles_score(const std::string& title);

}  // namespace md
