#include "base/text.hpp"
#include "device/cpu/core_share.hpp"
#include "runtime/launch/job_signals.hpp"
#include "runtime/launch/launch.hpp"
#include "runtime/launch/local_job.hpp"
#include "runtime/launch/settings.hpp"
#include "runtime/message_type.hpp"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <cinttypes>
#include <cstdio>
#include <cstdlib>

namespace ferry::detail {
namespace {

class host_watch final : public supervisor {
 public:
  host_watch(mapping table_memory, int host_pipe) : table_memory_(std::move(table_memory)), host_pipe_(host_pipe) {
    fcntl(host_pipe_, F_SETFD, FD_CLOEXEC);
  }

  [[nodiscard]] duration interval() const noexcept override { return 250ms; }

  /// The kernel kills a direct child of a dead host. This is for a target behind a wrapper.
  std::vector<loss> find_losses() override {
    time_loops_anew();
    pollfd watched{host_pipe_, POLLIN, 0};
    if (poll(&watched, 1, 0) > 0 && (watched.revents & POLLHUP) != 0) std::_Exit(EXIT_FAILURE);
    return {};
  }

  void abort() noexcept override { std::_Exit(EXIT_FAILURE); }

  [[nodiscard]] std::span<const process_info> infos() const noexcept override {
    return table_memory_.as<startup_table>()->infos();
  }

 private:
  mapping table_memory_;
  int host_pipe_;
};

/// Takes it out of the environment, so that a ferry program started from here is a host.
start_arguments take_start_arguments() {
  start_arguments start;
  const char* text = std::getenv(start_variable);
  // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): the host wrote it.
  const int fields = std::sscanf(text, "%" SCNu32 " %d %d %d %d %" SCNu64, &start.protocol, &start.rank,
                                 &start.processes, &start.file, &start.host_pipe, &start.table_offset);
  unsetenv(start_variable);
  if (fields >= 1) check_protocol(start.protocol, process_table::host_rank);
  if (fields != 6 || start.rank <= 0 || start.rank >= start.processes || fcntl(start.file, F_GETFD) < 0) {
    throw make_error(
        "this target cannot reach its host. FERRY_TARGET_COMMAND must start it on the same machine, "
        "with its open files, and ",
        start_variable, " is not for users to set");
  }
  return start;
}

}  // namespace

membership join_local_host() {
  const start_arguments start = take_start_arguments();
  leave_job_signals_to_host();
  membership job;
  job.rank = start.rank;
  job.part = role::target;
  job.file = shared_file::inherit(start.file);
  mapping table_memory = job.file->map(start.table_offset, startup_table::size_for(start.processes));
  startup_table& table = *table_memory.as<startup_table>();
  job.processes = std::make_unique<host_watch>(std::move(table_memory), start.host_pipe);
  connect_locally(job, table);

  process_info& about = table.infos()[index(job.rank)];
  about = process_info::make(about.cores, about.memory);
  join_core_table(job.file->map(table.core_table, core_table_size(table.processes)), table.processes, job.rank,
                  about.cores);
  if (++table.targets_present == table.processes - 1) table.all_present.ring();
  return job;
}

}  // namespace ferry::detail
