#include "run/console.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <utility>

namespace md {

console::console(bool shares_terminal)
    : has_bar_(isatty(STDERR_FILENO) != 0 && (!shares_terminal || isatty(STDOUT_FILENO) == 0)) {}

void console::erase_bar() noexcept {
  if (std::exchange(shows_bar_, false)) std::fputs("\r\033[K", stderr);
}

void console::say(std::string message) {
  erase_bar();
  std::ranges::replace_if(message, [](unsigned char each) { return each < ' '; }, ' ');
  std::fputs(fmt::format("ferry-md: {}\n", message).c_str(), stderr);
}

void console::show_progress(double done, std::optional<std::size_t> total) {
  constexpr std::size_t width = 30;
  const clock::time_point now = clock::now();
  if (!has_bar_ || (shows_bar_ && now - drawn_ < std::chrono::milliseconds(100))) return;
  drawn_ = now;
  shows_bar_ = true;
  const auto seconds = std::chrono::duration_cast<std::chrono::seconds>(now - start_).count();
  std::string line = fmt::format("{} molecules", static_cast<std::size_t>(done));
  if (total && *total != 0) {
    const double share = std::min(done / static_cast<double>(*total), 1.0);
    const std::string filled(static_cast<std::size_t>(share * width), '#');
    line = fmt::format("[{:.<{}}] {:3.0f}%  {} of {} molecules", filled, width, 100 * share,
                       static_cast<std::size_t>(done), *total);
  }
  std::fputs(fmt::format("\r{}  {}:{:02}\033[K", line, seconds / 60, seconds % 60).c_str(), stderr);
}

}  // namespace md
