#pragma once

#include "process_records.hpp"
#include "program.hpp"

namespace advisor {

/// Gives the loops the time of the timed run's samples. Returns the binaries that lack debug information.
std::set<std::string> add_times(program& whole, const std::vector<std::filesystem::path>& record_files);

}  // namespace advisor
