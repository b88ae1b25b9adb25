#include "base/library_threads.hpp"
#include "base/text.hpp"
#include "device/cpu/core_share.hpp"
#include "runtime/errors/uncollected.hpp"
#include "runtime/launch/child_process.hpp"
#include "runtime/launch/launch.hpp"
#include "runtime/launch/local_job.hpp"
#include "runtime/launch/placement.hpp"
#include "runtime/launch/settings.hpp"
#include "runtime/message_type.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <deque>
#include <mutex>
#include <optional>

namespace ferry::detail {
namespace {

/// Counted from the last target that did start. The code before the runtime runs in each target, and may be slow.
constexpr duration start_notice = 20s;
constexpr duration start_limit = 10min;

class host_pipe {
 public:
  host_pipe() {
    if (pipe2(ends_.data(), O_CLOEXEC) != 0) throw make_error("cannot make a pipe: ", describe_errno(errno));
    for (int& end : ends_) end = above_standard_streams(end);
  }
  host_pipe(const host_pipe&) = delete;
  host_pipe& operator=(const host_pipe&) = delete;
  ~host_pipe() {
    for (const int end : ends_) close(end);
  }

  [[nodiscard]] int reading_end() const noexcept { return ends_[0]; }

 private:
  std::array<int, 2> ends_{};
};

class local_targets final : public supervisor {
 public:
  local_targets(shared_file& file, const command_line& command, const std::vector<core_assignment>& assignments) {
    const auto processes = static_cast<int>(assignments.size());
    const std::uint64_t table_offset = file.extend(startup_table::size_for(processes));
    table_memory_ = file.map(table_offset, startup_table::size_for(processes));
    table().processes = processes;
    table().session = next_session();
    table().transport_area = file.extend(shm_transport::area_size(assignments.size()));
    table().core_table = file.extend(core_table_size(processes));
    const process_info own_info = process_info::make(0, total_memory());
    for (int rank = 0; rank < processes; ++rank) {
      table().infos()[index(rank)] = own_info;
      table().infos()[index(rank)].cores = assignments[index(rank)].cores;
    }

    for (int rank = process_table::host_rank + 1; rank < processes; ++rank) {
      const std::string arguments = concat(start_variable, "=", protocol_version, " ", rank, " ", processes, " ",
                                           file.descriptor(), " ", host_pipe_.reading_end(), " ", table_offset);
      const core_assignment& own_cores = assignments[index(rank)];
      child_process::setup with{{arguments}, {file.descriptor(), host_pipe_.reading_end()}, own_cores.cpus};
      if (const auto limit = thread_limit_variable(own_cores.cores)) with.variables.push_back(*limit);
      children_.emplace_back(command, with);
    }
    wait_for_targets(command);
    binding_.emplace(assignments[process_table::host_rank]);
  }

  ~local_targets() override {
    if (!told_to_stop_) return;  // The children's destructors kill them.
    for (std::size_t i = 0; i < children_.size(); ++i) {
      const auto ended = children_[i].wait();
      if (ended && !ended->was_clean) report_uncollected(concat("target ", i + 1, " ", ended->fate, " while ending"));
    }
  }

  [[nodiscard]] startup_table& table() const noexcept { return *table_memory_.as<startup_table>(); }

  [[nodiscard]] duration interval() const noexcept override { return children_.size() <= 64 ? 50ms : 200ms; }

  std::vector<loss> find_losses() override {
    std::vector<loss> losses;
    const std::lock_guard lock(mutex_);
    for (std::size_t i = 0; i < children_.size() && !told_to_stop_; ++i) {
      if (const auto ended = children_[i].poll()) losses.push_back({static_cast<int>(i + 1), ended->fate});
    }
    return losses;
  }

  void expect_ends() override {
    const std::lock_guard lock(mutex_);
    told_to_stop_ = true;
  }

  bool kill(int rank) override {
    if (rank == process_table::host_rank) return false;
    const std::lock_guard lock(mutex_);
    children_[index(rank - 1)].kill();
    children_[index(rank - 1)].wait();  // The caller reports the loss.
    return true;
  }

  void abort() noexcept override { std::abort(); }

  [[nodiscard]] std::span<const process_info> infos() const noexcept override { return table().infos(); }

 private:
  void wait_for_targets(const command_line& command) {
    constexpr const char* remedy = "It must be a ferry program that reaches its ferry::runtime with the same arguments";
    time_point last_arrival = now();
    bool noticed = false;
    for (int present = 0;;) {
      const doorbell::ticket ticket = table().all_present.arm();
      const int before = std::exchange(present, table().targets_present);
      if (present != before) last_arrival = now();
      if (index(present) == children_.size()) return;
      table().all_present.sleep(ticket, interval());
      for (const loss& lost : find_losses()) {
        throw make_error("target ", lost.rank, " did not start: `", command.display, "` ", lost.fate, ". ", remedy);
      }
      const duration waited = now() - last_arrival;
      if (waited > start_limit)
        throw make_error("a target did not start in ten minutes: `", command.display, "`. ", remedy);
      if (waited > start_notice && !std::exchange(noticed, true)) {
        report(concat("still waiting for `", command.display, "` to start as a target. ", remedy));
      }
    }
  }

  mapping table_memory_;
  host_pipe host_pipe_;
  std::mutex mutex_;
  std::deque<child_process> children_;
  bool told_to_stop_ = false;
  std::optional<scoped_binding> binding_;
};

}  // namespace

membership start_local_targets(int argc, char** argv, const options& settings) {
  check_host_settings(settings);
  core_pool pool = own_core_pool(settings.bind);
  pool.has_host = true;
  pool.targets = settings.targets.value_or(pool.usable_cores);

  membership job;
  job.file = shared_file::create();
  auto targets = std::make_unique<local_targets>(*job.file, target_command_line(argc, argv, settings.target_command),
                                                 plan_placement(pool, settings.bind));
  connect_locally(job, targets->table());
  job.processes = std::move(targets);
  return job;
}

}  // namespace ferry::detail
