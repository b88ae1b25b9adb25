#pragma once

#include <filesystem>
#include <thread>

namespace advisor {

/// Passes a piped standard input on to a program, and keeps a copy for its next run.
class input_relay {
 public:
  /// Throws `std::system_error`.
  explicit input_relay(const std::filesystem::path& copy);

  /// It does not wait for the input to end.
  ~input_relay();
  input_relay(const input_relay&) = delete;
  input_relay& operator=(const input_relay&) = delete;

  /// The descriptor that the program is to read from.
  [[nodiscard]] int programs_end() const { return to_program_[0]; }

 private:
  void relay();
  [[nodiscard]] bool wait_for(int descriptor, short event) const;

  int copy_;
  int to_program_[2]{};
  int stop_[2]{};
  std::thread thread_;
};

}  // namespace advisor
