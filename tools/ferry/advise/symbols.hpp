// Finds the source behind addresses, from a binary's debug information.
#pragma once

#include "program.hpp"

namespace advisor {

/// A place in a function, which may have been inlined.
struct code_frame {
  std::string symbol;
  std::string file{};
  position at{};
};

/// By address within the binary. The outermost frame comes first.
using frame_table = std::map<std::uint64_t, std::vector<code_frame>>;

/// Fills in the table's addresses. Returns false if the binary has no debug information.
bool find_frames(const std::string& binary, frame_table& frames);

}  // namespace advisor
