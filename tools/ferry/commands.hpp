// The subcommands. Each runs in the host of a job, and returns whether all of it succeeded.
#pragma once

#include <string>
#include <vector>

namespace command {

bool show_info();

struct probe_request {
  bool wants_profile = false;
  std::string profile_path;  ///< Empty or "-" for standard output.
  std::vector<int> ids;      ///< Empty for all targets.
};

bool probe(const probe_request& request);

/// Needs no job. Throws `ferry::error` if the file is no trace.
void summarise_trace(const std::string& path);

}  // namespace command
