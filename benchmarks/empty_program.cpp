// An empty C++ program. With a number, it starts that many of itself at once and waits for them.
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <string>

int main(int argc, char** argv) {
  const int count = argc > 1 ? std::stoi(argv[1]) : 0;
  const std::array<char*, 2> arguments{argv[0], nullptr};
  for (int i = 0; i < count; ++i) {
    pid_t child = 0;
    if (posix_spawn(&child, argv[0], nullptr, nullptr, arguments.data(), environ) != 0) return 1;
  }
  while (wait(nullptr) > 0) {
  }
}
