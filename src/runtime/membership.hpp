// What a launch hands to the runtime.
#pragma once

#include "base/time.hpp"
#include "runtime/process_table.hpp"
#include "transport/shared_file.hpp"
#include "transport/shm_transport.hpp"

#include <ferry/options.hpp>

#include <memory>
#include <span>
#include <string>
#include <vector>

namespace ferry::detail {

class mpi_job;

enum class role : std::uint8_t {
  host,    ///< Runs `main`, and runs incoming calls while it waits.
  target,  ///< Only serves calls.
  peer,    ///< A rank of an MPI program: runs its `main`, and serves calls on another thread.
};

struct loss {
  int rank;
  std::string fate;  ///< As in "was killed by SIGSEGV".
};

/// Watches over the other processes, in the way that their launch allows. Destroying it waits for an orderly end.
class supervisor {
 public:
  supervisor() = default;
  supervisor(const supervisor&) = delete;
  supervisor& operator=(const supervisor&) = delete;
  virtual ~supervisor() = default;

  /// How often to call `find_losses`.
  [[nodiscard]] virtual duration interval() const noexcept = 0;

  /// Each loss once. Called by one thread, without the runtime's lock.
  virtual std::vector<loss> find_losses() = 0;

  /// The others are about to be told to stop, so their ends are no losses.
  virtual void expect_ends() {}

  /// Some process is lost, however that came to be known.
  virtual void note_loss() noexcept {}

  /// Kills a process that cannot be trusted any more. Returns false if that is not in this process's power.
  virtual bool kill(int /*rank*/) { return false; }

  /// Ends this process, and with it the job unless the others can do without it.
  virtual void abort() noexcept = 0;

  [[nodiscard]] virtual std::span<const process_info> infos() const noexcept = 0;
};

struct membership {
  /// For one that is never destroyed: waits for the local targets to end, or finalises MPI.
  void leave() {
    far.reset();
    processes.reset();
  }

  /// Whether each device gets a process to itself, as far as there are enough.
  [[nodiscard]] bool spreads_devices(device_mapping_mode mode) const noexcept {
    return mode == device_mapping_mode::automatic ? mpi != nullptr : mode == device_mapping_mode::rank;
  }

  int rank = 0;
  std::uint16_t session = 0;
  role part = role::host;
  bool mpi_is_cuda_aware = false;  ///< In every rank.
  std::unique_ptr<shared_file> file;
  std::unique_ptr<supervisor> processes;
  mpi_job* mpi = nullptr;  ///< Null with no launcher. `processes` owns it.
  std::unique_ptr<shm_transport> near;
  std::unique_ptr<transport> far;  ///< Null if `near` reaches everyone.
  std::vector<transport*> routes;  ///< By rank.
};

}  // namespace ferry::detail
