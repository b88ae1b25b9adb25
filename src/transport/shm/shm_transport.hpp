#pragma once

#include "base/doorbell.hpp"
#include "transport/shared_file.hpp"
#include "transport/shm/ring.hpp"
#include "transport/transport.hpp"

#include <memory>
#include <vector>

namespace ferry::detail {

/// Carries frames between the processes of a node, and from a process to itself, through one ring per pair and
/// direction. No process holds anything that another needs, so one may die at any moment.
///
/// A process polls only the rings that were busy lately. A writer to any other ring flags it at the reader's station.
class shm_transport final : public transport {
 public:
  static constexpr int max_members = 4096;

  /// What one process must add to the shared file for a node of `members` processes.
  static std::size_t area_size(std::size_t members);

  /// `ranks` lists the node's processes, in the same order in each of them.
  shm_transport(const shared_file& file, std::uint64_t area, std::vector<int> ranks, int own_rank, int job_size);

  /// Rung by every arrival: for threads that wait in ferry.
  doorbell& arrival_bell() noexcept { return own_->arrivals; }

  /// Rung by `alert`: for the thread that reads frames while the others compute.
  doorbell& alert_bell() noexcept { return own_->alerts; }

  std::span<std::byte> reserve(int peer, std::size_t size) override { return link_to(peer).out.reserve(size); }
  bool commit(int peer, std::size_t size, frame_kind kind) override;
  void abandon(int peer, std::size_t written) noexcept override { links_[index(peer)]->out.abandon(written); }
  void flush() override {}
  bool poll(frame_sink& sink) override;
  void alert(int peer) override { link_to(peer).theirs.alerts.ring(); }
  void ask_for_room(int peer) override { link_to(peer).out.shared().writer_wants_room = true; }
  [[nodiscard]] attention needs() const noexcept override { return attention::when_rung; }
  bulk_channel* bulk() noexcept override { return nullptr; }
  void close() override {}

 private:
  static constexpr std::size_t flags_per_word = 64;

  struct station {
    alignas(ring::apart) doorbell arrivals;
    alignas(ring::apart) doorbell alerts;
    alignas(ring::apart) std::atomic<std::uint64_t> flagged_words;
    std::array<std::atomic<std::uint64_t>, max_members / flags_per_word> flagged_rings;
  };

  struct link {
    ring_writer out;
    ring_reader in;
    station& theirs;
    int rank;
    bool busy_lately;
    bool broken;
    mapping rings;
  };

  static std::size_t stations_size(std::size_t members);

  link& link_to(int peer) {
    link* known = links_[index(peer)].get();
    return known != nullptr ? *known : connect(peer);
  }
  link& connect(int peer);
  void flag_own_ring(station& theirs) const noexcept;
  void watch_flagged_rings();
  void stop_watching_quiet_rings();
  void read_frame(link& from, frame_sink& sink);

  const shared_file& file_;
  std::uint64_t area_;
  std::vector<int> ranks_;
  std::size_t own_place_;
  mapping stations_;
  station* own_;
  std::vector<std::unique_ptr<link>> links_;  ///< By rank; made on first use.
  std::vector<link*> watched_;
  unsigned polls_ = 0;
};

}  // namespace ferry::detail
