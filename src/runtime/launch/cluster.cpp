// A job whose processes an MPI launcher has started.
#include "base/library_threads.hpp"
#include "base/machine.hpp"
#include "device/cpu/core_share.hpp"
#include "runtime/launch/job_signals.hpp"
#include "runtime/launch/launch.hpp"
#include "runtime/launch/placement.hpp"
#include "runtime/launch/settings.hpp"
#include "runtime/message_type.hpp"
#include "transport/mpi/mpi_job.hpp"

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <csignal>

namespace ferry::detail {
namespace {

/// What each rank tells the others first.
struct handshake {
  std::uint64_t node;  ///< Equal for ranks that may share memory.
  std::uint64_t cpus;  ///< Equal for ranks with the same affinity mask.
  shared_file::address file;
  std::uint64_t core_table;  ///< In that file. The one of a machine's first rank is used.
  std::uint32_t session;
  std::uint16_t only_mpi;
  std::uint16_t is_cuda_aware;
};

/// What each says once it has tried to reach the memory of its node's first rank.
struct rank_report {
  process_info info;
  std::uint64_t transport_area;  ///< In the memory of this rank, if it is the first of its node.
};

class cluster final : public supervisor {
 public:
  cluster(std::unique_ptr<mpi_job> mpi, std::unique_ptr<scoped_binding> binding)
      : mpi_(std::move(mpi)), binding_(std::move(binding)) {}

  [[nodiscard]] duration interval() const noexcept override { return 200ms; }

  /// A plain MPI ends the job at a death. One with ULFM does not, and tells only a transport that polls it.
  std::vector<loss> find_losses() override {
    time_loops_anew();
    std::vector<loss> losses;
    std::erase_if(neighbours_, [&](const neighbour& each) {
      const bool is_gone = !ending_ && ::kill(each.process, 0) != 0 && errno == ESRCH;
      if (is_gone) losses.push_back({each.rank, "has died"});
      return is_gone;
    });
    return losses;
  }

  void expect_ends() override { ending_ = true; }
  void note_loss() noexcept override { mpi_->never_finalise(); }
  void abort() noexcept override { mpi_->abort(); }
  [[nodiscard]] std::span<const process_info> infos() const noexcept override { return infos_; }

  void watch(int rank, int process) { neighbours_.push_back({rank, process}); }
  void add_info(const process_info& about) { infos_.push_back(about); }

 private:
  struct neighbour {
    int rank;
    int process;
  };

  std::unique_ptr<mpi_job> mpi_;
  std::vector<neighbour> neighbours_;
  std::atomic<bool> ending_{false};
  std::unique_ptr<scoped_binding> binding_;
  std::vector<process_info> infos_;
};

handshake make_handshake(shared_file& file, const mpi_job& mpi, const options& settings) {
  const std::string node = host_name() + read_file("/proc/sys/kernel/random/boot_id");
  const cpu_list cpus = allowed_cpus();
  return {hash_bytes(0, std::as_bytes(std::span(node))),
          hash_bytes(0, std::as_bytes(std::span(cpus))),
          file.where(),
          file.extend(core_table_size(mpi.size())),
          next_session(),
          settings.transport == transport_mode::mpi,
          mpi.is_cuda_aware()};
}

template <class Predicate>
std::vector<int> ranks_where(int job_size, Predicate matches) {
  std::vector<int> ranks;
  for (int rank = 0; rank < job_size; ++rank) {
    if (matches(index(rank))) ranks.push_back(rank);
  }
  return ranks;
}

/// Ranks that the launcher has bound apart are each alone in their pool, and stay where they are.
core_assignment find_own_cores(const std::vector<handshake>& handshakes, int own_rank, role part, bind_mode mode) {
  const handshake& own = handshakes[index(own_rank)];
  const std::vector<int> sharers = ranks_where(static_cast<int>(handshakes.size()), [&](std::size_t rank) {
    return handshakes[rank].node == own.node && handshakes[rank].cpus == own.cpus;
  });
  core_pool pool = own_core_pool(mode);
  pool.has_host = part != role::peer && sharers.front() == process_table::host_rank;
  pool.targets = static_cast<int>(sharers.size()) - (pool.has_host ? 1 : 0);
  const auto place = std::find(sharers.begin(), sharers.end(), own_rank) - sharers.begin();
  return plan_placement(pool, mode)[static_cast<std::size_t>(place)];
}

/// Cores are the machine's, so the table is shared even where all messages go through MPI.
void share_cores(const std::vector<handshake>& handshakes, int own_rank, int share) {
  const auto is_here = [&](const handshake& each) { return each.node == handshakes[index(own_rank)].node; };
  const handshake& first = *std::find_if(handshakes.begin(), handshakes.end(), is_here);
  const auto processes = static_cast<int>(handshakes.size());
  if (const std::unique_ptr<shared_file> file = shared_file::open(first.file)) {
    join_core_table(file->map(first.core_table, core_table_size(processes)), processes, own_rank, share);
  }
}

}  // namespace

membership join_cluster(std::unique_ptr<mpi_job> mpi_owner, role part, const options& settings) {
  mpi_job& mpi = *mpi_owner;
  membership job;
  job.rank = mpi.rank();
  job.part = part;
  job.mpi = &mpi;
  job.file = shared_file::create();
  if (job.rank == process_table::host_rank) check_host_settings(settings);

  // First on its own, since the size of what follows may differ between versions.
  const std::vector<std::uint32_t> protocols = mpi.gather(protocol_version);
  for (int rank = 0; rank < mpi.size(); ++rank) check_protocol(protocols[index(rank)], rank);

  const std::vector<handshake> handshakes = mpi.gather(make_handshake(*job.file, mpi, settings));
  const core_assignment own_cores = find_own_cores(handshakes, job.rank, part, settings.bind);
  // A target prepares before the last collective, so that it is ready when the host goes on.
  if (part == role::target) {
    leave_job_signals_to_host();
    limit_library_threads(own_cores.cores);
  }
  if (part == role::peer) set_openmp_limit(own_cores.cores);
  auto binding = std::make_unique<scoped_binding>(own_cores);
  if (part == role::target) share_cores(handshakes, job.rank, own_cores.cores);
  job.session = static_cast<std::uint16_t>(handshakes[process_table::host_rank].session);
  job.mpi_is_cuda_aware =
      std::all_of(handshakes.begin(), handshakes.end(), [](const handshake& each) { return each.is_cuda_aware != 0; });
  std::vector<int> node = ranks_where(mpi.size(), [&](std::size_t rank) {
    if (handshakes[process_table::host_rank].only_mpi != 0) return rank == index(job.rank);
    return handshakes[rank].node == handshakes[index(job.rank)].node;
  });

  std::unique_ptr<shared_file> first_ranks_file;
  if (node.front() != job.rank) first_ranks_file = shared_file::open(handshakes[index(node.front())].file);
  if (node.front() != job.rank && !first_ranks_file) node = {job.rank};
  const std::uint64_t own_area = first_ranks_file ? 0 : job.file->extend(shm_transport::area_size(node.size()));
  if (first_ranks_file) job.file = std::move(first_ranks_file);

  const std::vector<rank_report> reports =
      mpi.gather(rank_report{process_info::make(own_cores.cores, total_memory(), node.front()), own_area});
  for (int rank = 0; rank < mpi.size(); ++rank) {
    const bool has_another_file = reports[index(rank)].info.node == rank && rank != node.front();
    const handshake& other = handshakes[index(rank)];
    if (has_another_file && other.node == handshakes[index(job.rank)].node) job.file->add_neighbour(other.file);
  }
  job.near = std::make_unique<shm_transport>(*job.file, reports[index(node.front())].transport_area, node, job.rank,
                                             mpi.size());
  const auto is_near = [&](const rank_report& each) { return each.info.node == node.front(); };
  if (!std::all_of(reports.begin(), reports.end(), is_near)) job.far = mpi.make_transport();

  auto processes = std::make_unique<cluster>(std::move(mpi_owner), std::move(binding));
  for (const rank_report& each : reports) {
    processes->add_info(each.info);
    job.routes.push_back(is_near(each) ? job.near.get() : job.far.get());
  }
  for (const int rank : node) {
    const bool involves_host = (rank == process_table::host_rank) != (job.rank == process_table::host_rank);
    if (involves_host && is_near(reports[index(rank)])) processes->watch(rank, handshakes[index(rank)].file.process);
  }
  job.processes = std::move(processes);
  return job;
}

}  // namespace ferry::detail
