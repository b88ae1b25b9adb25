#pragma once

#include "global/array/geometry.hpp"
#include "transport/shared_file.hpp"

#include <ferry/detail/memory/resource.hpp>

#include <memory>
#include <vector>

namespace ferry::detail {

/// A global array, as one process has come to know it: by making it, or from a message.
///
/// It maps the parts on its node but does not pin them, so a process that dies keeps no memory from being freed.
class global_state final : public global_parts {
 public:
  global_state(const geometry& planned, std::vector<resource> allocated);

  /// Throws `ferry::error` for the view of an empty handle.
  static global_state& of(const global_view& view);

  [[nodiscard]] int rank_of(std::size_t part) const noexcept { return blocks[part].owner.id(); }
  [[nodiscard]] std::vector<target> owners() const;
  [[nodiscard]] bool is_same_array(const global_state& other) const noexcept { return blocks[0] == other.blocks[0]; }

  const geometry shape;
  const std::vector<resource> blocks;  ///< By part.
  shared_handle halo_plan;             ///< Made on first use. Guarded by the runtime's lock.

 private:
  friend class array_accessor;

  std::vector<part_access> accesses_;
  std::vector<std::shared_ptr<const mapping>> mappings_;
};

/// Stands for the view where calls and copies are ordered: its elements from the first to the last, row by row.
buffer_use use_of(const global_view& view, access how);

}  // namespace ferry::detail
