#pragma once

#include "base/doorbell.hpp"
#include "transport/shared_file.hpp"
#include "transport/shm_link.hpp"
#include "transport/transport.hpp"

#include <algorithm>
#include <memory>
#include <vector>

namespace ferry::detail {

/// Carries frames between the processes of a node, and from a process to itself, through one ring per pair and
/// direction. No process holds anything that another needs, so one may die at any moment.
///
/// A process polls only the rings that were busy lately. A writer to another flags it in the reader's `signal_area`.
class shm_transport final : public transport {
 public:
  static constexpr int max_members = signal_area::max_flags;

  /// What one process must add to the shared file for a node of `members` processes.
  static std::size_t area_size(std::size_t members);

  /// `ranks` lists the node's processes, in the same order in each of them.
  shm_transport(const shared_file& file, std::uint64_t area, std::vector<int> ranks, int own_rank, int job_size);

  /// Rung by every arrival: for threads that wait in ferry.
  doorbell& arrival_bell() noexcept { return own_->arrivals; }

  /// Rung by `alert`: for the thread that reads frames while the others compute.
  doorbell& alert_bell() noexcept { return own_->alerts; }

  std::span<std::byte> reserve(int peer, std::size_t size) override;
  bool commit(int peer, std::size_t size, frame_kind kind) override;
  void abandon(int peer) noexcept override { links_[index(peer)]->out.abandon(); }
  bool poll(frame_sink& sink) override;
  void alert(int peer) override { link_to(peer).theirs.alerts.ring(); }
  void ask_for_room(int peer) override { link_to(peer).out.shared().writer_wants_room = true; }
  [[nodiscard]] attention needs() const noexcept override { return attention::when_rung; }

  shm_link& link_to(int peer) {
    shm_link* known = links_[index(peer)].get();
    return known != nullptr ? *known : connect(peer);
  }

  /// Whether a poll would find something, without reading it.
  bool has_arrivals() {
    review();
    return std::any_of(watched_.begin(), watched_.end(), [](const shm_link* from) { return from->in.has_frame(); });
  }

  /// The same, leaving out one link.
  [[nodiscard]] bool has_arrivals_besides(const shm_link& known) const noexcept {
    if (own_->flagged_words.load(std::memory_order_relaxed) != 0) return true;
    const auto has_frame = [&known](const shm_link* from) { return from != &known && from->in.has_frame(); };
    return watched_.size() > 1 && std::any_of(watched_.begin(), watched_.end(), has_frame);
  }

 private:
  static constexpr unsigned polls_per_review = 1024;

  void review() {
    if (own_->flagged_words.load() != 0) [[unlikely]] {
      watch_flagged_rings();
    }
    if (watched_.size() > 1 && ++polls_ % polls_per_review == 0) [[unlikely]] {
      stop_watching_quiet_rings();
    }
  }

  shm_link& connect(int peer);
  void watch_flagged_rings();
  void stop_watching_quiet_rings();

  const shared_file& file_;
  std::uint64_t area_;
  std::vector<int> ranks_;
  std::size_t own_place_;
  mapping signal_areas_;
  signal_area* own_;
  std::vector<std::unique_ptr<shm_link>> links_;  ///< By rank; made on first use.
  std::vector<shm_link*> watched_;
  unsigned polls_ = 0;
};

}  // namespace ferry::detail
