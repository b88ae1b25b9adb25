#pragma once

#include "base/bits.hpp"
#include "device/unit.hpp"
#include "runtime/sync/runtime_lock.hpp"

#include <ferry/target.hpp>

#include <array>
#include <cstdint>
#include <exception>
#include <span>
#include <string>
#include <vector>

namespace ferry::detail {

/// What a process tells the others about itself.
struct process_info {
  /// The calling process's.
  static process_info make(int cores, std::size_t memory, int node = 0);

  std::uint64_t memory;
  std::int32_t cores;
  std::int32_t node;  ///< Equal for processes that share memory.
  std::array<char, 8> isa;
  std::array<char, 72> host_name;
};

/// Throws `ferry::error` if that process was built with a ferry that this one cannot talk to.
void check_protocol(std::uint32_t version, int rank);

/// The processes of the job, and the names of their targets. Only the losses need the runtime's lock.
class process_table {
 public:
  static constexpr int host_rank = 0;

  process_table(std::span<const process_info> infos, int own_rank, std::uint16_t session, bool host_is_target);

  [[nodiscard]] int size() const noexcept { return static_cast<int>(infos_.size()); }
  [[nodiscard]] int own_rank() const noexcept { return own_rank_; }
  [[nodiscard]] bool is_host() const noexcept { return own_rank_ == host_rank; }
  [[nodiscard]] target own_target(unit_number unit = cpu_unit) const noexcept { return target_of(own_rank_, unit); }
  [[nodiscard]] target target_of(int rank) const noexcept { return {rank, device::cpu, session_}; }

  /// The IDs of devices follow those of the processes, with room for all that each might drive.
  [[nodiscard]] target target_of(int rank, unit_number unit) const noexcept {
    return {unit == cpu_unit ? rank : device_id(size(), rank, unit), kind_of(unit), session_};
  }

  [[nodiscard]] target target_with_id(int id) const noexcept {
    if (id < size()) return target_of(id);
    return target_of(rank_of_device(size(), id), static_cast<unit_number>(unit_of_device(size(), id)));
  }

  /// Equal for processes that share memory.
  [[nodiscard]] int node_of(int rank) const noexcept { return infos_[index(rank)].node; }

  [[nodiscard]] bool is_target(int rank) const noexcept { return rank != host_rank || host_is_target_; }
  [[nodiscard]] std::vector<target> cpu_targets() const;
  [[nodiscard]] target_info info(int rank) const;
  [[nodiscard]] bool same_isa(int one, int other) const noexcept {
    return infos_[index(one)].isa == infos_[index(other)].isa;
  }

  [[nodiscard]] bool knows_cpu(target where) const noexcept {
    return where.session_ == session_ && index(where.id_) < infos_.size();
  }
  [[nodiscard]] bool knows(target where) const noexcept { return knows_cpu(where) || knows_device(where); }

  // These two throw `ferry::error` for a target that is not of this runtime.
  [[nodiscard]] int rank_of(target where) const {
    return knows_cpu(where) ? where.id_ : rank_of_device(size(), checked_device_id(where));
  }
  [[nodiscard]] unit_number unit_of(target where) const {
    return knows_cpu(where) ? cpu_unit : static_cast<unit_number>(unit_of_device(size(), checked_device_id(where)));
  }

  /// A `target_lost`, or null while the process lives.
  [[nodiscard]] const std::exception_ptr& loss(int rank) const noexcept {
    runtime_lock.assert_held();
    return losses_[index(rank)];
  }

  /// The same for any target of that process.
  [[nodiscard]] std::exception_ptr loss(target where) const;
  void check_alive(target where) const;
  /// The ranks of the other processes that are not lost.
  [[nodiscard]] std::vector<int> live_others() const;

  /// A `target_lost` that the death of its process has caused.
  [[nodiscard]] std::exception_ptr make_loss(target where, const std::string& what) const;

  /// `fate` is a predicate, as in "was killed by SIGSEGV".
  void mark_lost(int rank, const std::string& fate);

 private:
  [[nodiscard]] bool knows_device(target where) const noexcept;
  [[nodiscard]] int checked_device_id(target where) const;

  std::span<const process_info> infos_;
  int own_rank_;
  std::uint16_t session_;
  bool host_is_target_;
  std::vector<std::exception_ptr> losses_;
};

}  // namespace ferry::detail
