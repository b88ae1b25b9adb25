#pragma once

#include <chrono>
#include <optional>
#include <string>

namespace md {

/// Standard error: messages and, on a terminal, a progress bar below them.
class console {
 public:
  /// `shares_terminal` says that results go to standard output, where a bar would get between them.
  explicit console(bool shares_terminal);
  console(const console&) = delete;
  console& operator=(const console&) = delete;
  ~console() { erase_bar(); }

  [[nodiscard]] bool has_bar() const noexcept { return has_bar_; }

  /// As one line, with no control characters.
  void say(std::string message);

  /// `done` counts molecules, and parts of them.
  void show_progress(double done, std::optional<std::size_t> total);

 private:
  using clock = std::chrono::steady_clock;

  void erase_bar() noexcept;

  bool has_bar_;
  bool shows_bar_ = false;
  clock::time_point start_ = clock::now();
  clock::time_point drawn_{};
};

}  // namespace md
