#include "base/machine.hpp"
#include "base/text.hpp"
#include "device/cpu/core_share.hpp"
#include "runtime/launch/job_signals.hpp"
#include "runtime/launch/local.hpp"
#include "runtime/launch/local_job.hpp"
#include "runtime/launch/random_seeds.hpp"
#include "runtime/launch/settings.hpp"
#include "runtime/messages.hpp"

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
  host_watch(mapping roll_memory, int lifeline) : roll_memory_(std::move(roll_memory)), lifeline_(lifeline) {
    fcntl(lifeline_, F_SETFD, FD_CLOEXEC);
  }

  [[nodiscard]] duration interval() const noexcept override { return 250ms; }

  /// The kernel kills a direct child of a dead host. This is for a target behind a wrapper.
  std::vector<loss> find_losses() override {
    time_loops_anew();
    pollfd watched{lifeline_, POLLIN, 0};
    if (poll(&watched, 1, 0) > 0 && (watched.revents & POLLHUP) != 0) std::_Exit(EXIT_FAILURE);
    return {};
  }

  void expect_ends() override {}
  bool kill(int /*rank*/) override { return false; }
  void abort() noexcept override { std::_Exit(EXIT_FAILURE); }

  [[nodiscard]] std::span<const process_info> cards() const noexcept override {
    return roll_memory_.as<roll_call>()->cards();
  }

 private:
  mapping roll_memory_;
  int lifeline_;
};

/// Takes it out of the environment, so that a ferry program started from here is a host.
start_ticket take_ticket() {
  start_ticket ticket;
  const char* text = std::getenv(start_variable);
  // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): the host wrote it.
  const int fields = std::sscanf(text, "%" SCNu32 " %d %d %d %d %" SCNu64, &ticket.protocol, &ticket.rank,
                                 &ticket.processes, &ticket.file, &ticket.lifeline, &ticket.roll_offset);
  unsetenv(start_variable);
  if (fields >= 1) check_protocol(ticket.protocol, process_table::host_rank);
  if (fields != 6 || ticket.rank <= 0 || ticket.rank >= ticket.processes || fcntl(ticket.file, F_GETFD) < 0) {
    throw make_error(
        "this target cannot reach its host. FERRY_TARGET_COMMAND must start it on the same machine, "
        "with its open files, and ",
        start_variable, " is not for users to set");
  }
  return ticket;
}

}  // namespace

bool is_local_target() { return std::getenv(start_variable) != nullptr; }

membership join_local_host() {
  const start_ticket ticket = take_ticket();
  leave_job_signals_to_host();
  seed_apart(ticket.rank);
  membership job;
  job.rank = ticket.rank;
  job.part = role::target;
  job.file = shared_file::inherit(ticket.file);
  mapping roll_memory = job.file->map(ticket.roll_offset, roll_call::size_for(ticket.processes));
  roll_call& roll = *roll_memory.as<roll_call>();
  job.processes = std::make_unique<host_watch>(std::move(roll_memory), ticket.lifeline);
  connect_locally(job, roll);

  process_info& card = roll.cards()[index(job.rank)];
  card = process_info::make(card.cores, card.memory);
  join_core_table(job.file->map(roll.core_table, core_table_size(roll.processes)), roll.processes, job.rank,
                  card.cores);
  if (++roll.targets_present == roll.processes - 1) roll.all_present.ring();
  return job;
}

}  // namespace ferry::detail
