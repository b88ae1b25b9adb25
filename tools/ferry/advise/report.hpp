// The three forms of the advice.
#pragma once

#include "advice.hpp"

namespace advisor {

/// Raise it with any change to the JSON that a reader of the old format would get wrong.
inline constexpr int advice_version = 1;

struct report {
  std::vector<std::string> command;
  int exit_status;
  int signal;
  std::size_t processes;
  bool is_full_trace;
  std::vector<std::string> warnings;
  const program& whole;
  const device& there;
  advice advised;
};

std::string as_table(const report& all);
std::string as_json(const report& all);
std::string as_html(const report& all);

}  // namespace advisor
