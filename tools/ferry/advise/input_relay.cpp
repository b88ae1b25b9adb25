#include "input_relay.hpp"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <system_error>

namespace advisor {

input_relay::input_relay(const std::filesystem::path& copy)
    : copy_(open(copy.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR)) {
  if (copy_ < 0 || pipe2(to_program_, O_CLOEXEC) != 0 || pipe2(stop_, O_CLOEXEC) != 0) {
    throw std::system_error(errno, std::generic_category(), "ferry: cannot keep a copy of the standard input");
  }
  thread_ = std::thread([this] { relay(); });
}

input_relay::~input_relay() {
  close(stop_[1]);
  thread_.join();
  for (const int descriptor : {copy_, to_program_[0], stop_[0]}) close(descriptor);
}

/// Returns false once it is to stop.
bool input_relay::wait_for(int descriptor, short event) const {
  std::array<pollfd, 2> watched{{{descriptor, event, 0}, {stop_[0], POLLIN, 0}}};
  while (poll(watched.data(), watched.size(), -1) < 0) {
    if (errno != EINTR) return false;
  }
  return watched[1].revents == 0;
}

void input_relay::relay() {
  std::array<char, PIPE_BUF> piece{};  // A pipe that is ready takes this much without blocking.
  while (wait_for(to_program_[1], POLLOUT) && wait_for(STDIN_FILENO, POLLIN)) {
    const ssize_t size = read(STDIN_FILENO, piece.data(), piece.size());
    if (size < 0 && (errno == EINTR || errno == EAGAIN)) continue;
    if (size <= 0 || write(to_program_[1], piece.data(), static_cast<std::size_t>(size)) != size) break;
    // If the disk is full the timed run goes on, and the next one ends differently, which the report says.
    [[maybe_unused]] const ssize_t kept = write(copy_, piece.data(), static_cast<std::size_t>(size));
  }
  close(to_program_[1]);
}

}  // namespace advisor
