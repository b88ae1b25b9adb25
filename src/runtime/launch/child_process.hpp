#pragma once

#include "base/machine.hpp"

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

namespace ferry::detail {

struct command_line {
  std::string program;
  std::vector<std::string> arguments;  ///< From `argv[0]`.
  std::string display;                 ///< For messages.
};

/// This program as it was started, or `shell_command` with this program's arguments.
command_line target_command_line(int argc, char** argv, const std::string& shell_command);

/// A process that reads `/dev/null`, and is killed when this object or this process goes.
class child_process {
 public:
  struct setup {
    std::vector<std::string> variables;  ///< "NAME=value", in place of any of that name.
    std::vector<int> inherited_descriptors;
    cpu_list cpus;  ///< Empty to inherit the affinity.
  };

  child_process(const command_line& command, const setup& with);
  child_process(const child_process&) = delete;
  child_process& operator=(const child_process&) = delete;
  ~child_process();

  struct ending {
    bool was_clean;
    std::string fate;  ///< As in "exited with status 3".
  };

  /// Reports the end once: at the first call after it.
  std::optional<ending> poll() { return reap(false); }
  std::optional<ending> wait() { return reap(true); }

  void kill() const noexcept;

 private:
  std::optional<ending> reap(bool block);

  pid_t id_ = 0;  ///< 0 once reaped.
};

}  // namespace ferry::detail
