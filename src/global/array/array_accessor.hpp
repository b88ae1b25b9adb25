#pragma once

#include "global/array/array_state.hpp"
#include "global/array/pieces.hpp"
#include "global/array/write_batches.hpp"
#include "memory/transfer_engine.hpp"

namespace ferry::detail {

/// How this process gets at the elements of global arrays: it maps the parts on its node, and transfers pieces of the
/// others. The calling thread does the work. Its functions take the runtime's lock themselves, except where noted.
class array_accessor {
 public:
  array_accessor(messenger& messages, progress_engine& progress, cpu_device& memory, transfer_engine& transfers,
                 write_batches& writes, bool has_other_nodes)
      : messages_(messages),
        progress_(progress),
        memory_(memory),
        transfers_(transfers),
        writes_(writes),
        has_other_nodes_(has_other_nodes) {}

  /// A part's block, or null if it is on another node. Throws if its target is lost or it is freed.
  std::byte* reach(global_state& array, std::size_t part);

  /// The same under the lock.
  std::byte* reach_locked(global_state& array, std::size_t part);

  [[nodiscard]] std::optional<std::size_t> own_part(const global_state& array) const noexcept;

  /// That of this process's part, or null if it has none.
  std::byte* own_block(global_state& array);

  // The local elements must have the view's extents.
  void read(const global_view& from, const local_elements& to);
  void write(const local_elements& from, const global_view& to);

  /// Those elements of `to` that this process owns. The views must have the same extents, and must not overlap.
  void fill_own_part(const global_view& from, const global_view& to);

  /// Under the lock.
  [[nodiscard]] bool idle() const noexcept { return pieces_in_flight_ == 0; }

 private:
  struct array_side;

  void copy(const array_side& from, const array_side& to, std::optional<std::size_t> only_to_part);
  transfer_end end_of(const array_side& side, std::size_t part, const run_lists& runs,
                      std::size_t matched_run::* index);
  void start_piece(transfer&& piece, std::deque<completion>& in_flight);

  messenger& messages_;
  progress_engine& progress_;
  cpu_device& memory_;
  transfer_engine& transfers_;
  write_batches& writes_;
  bool has_other_nodes_;
  std::size_t pieces_in_flight_ = 0;
};

}  // namespace ferry::detail
