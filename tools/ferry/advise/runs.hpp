// Runs the user's program under the tracer.
#pragma once

#include "records.hpp"

#include <sys/types.h>

#include <filesystem>
#include <string>
#include <vector>

namespace advisor {

struct run_outcome {
  int exit_status = 0;
  int signal = 0;  ///< The one that ended it, or 0.
  bool was_interrupted = false;
  double seconds = 0;
  std::uint64_t peak_bytes = 0;
  std::vector<std::filesystem::path> record_files{};  ///< One for each process that ferry-cc built.
};

/// Each run gets the same standard input. Only the timed one shows its output. Failures throw `ferry::error`.
class program_runner {
 public:
  explicit program_runner(std::vector<std::string> command);
  ~program_runner();
  program_runner(const program_runner&) = delete;
  program_runner& operator=(const program_runner&) = delete;

  /// The files last as long as the runner.
  run_outcome run(const run_plan& plan);

 private:
  std::filesystem::path prepare_folder(const run_plan& plan);
  [[nodiscard]] int open_input_again() const;

  std::vector<std::string> command_;
  std::filesystem::path folder_;
  off_t input_start_;  ///< Negative unless the input is a file.
};

}  // namespace advisor
