#pragma once

#include <string>

namespace command {

/// Replaces a file in one step, so that a failure leaves the old one whole. Failures throw `ferry::error`.
class output_file {
 public:
  /// Fails now, rather than after the work, if it could not be written. `what` is as in "the profile".
  output_file(std::string path, std::string what);

  void write(const std::string& content) const;

 private:
  [[noreturn]] void fail(int error_number) const;

  std::string path_;
  std::string what_;
};

}  // namespace command
