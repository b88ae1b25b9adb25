#pragma once

#include "global/geometry.hpp"
#include "transport/shared_file.hpp"

#include <ferry/detail/memory/resource.hpp>

#include <memory>
#include <optional>
#include <vector>

namespace ferry::detail {

class runtime_context;

/// A global array, as one process has come to know it: by making it, or from a message.
///
/// It maps the parts on its node but does not pin them, so a process that dies keeps no memory from being freed.
class global_state final : public global_parts {
 public:
  global_state(const geometry& planned, std::vector<resource> allocated);

  /// Throws `ferry::error` for the view of an empty handle.
  static global_state& of(const global_view& view);

  /// A part's block, or null if it is on another node. Throws if its target is lost or it is freed.
  /// Takes the runtime's lock, unless the part was reached before.
  std::byte* reach(std::size_t part);

  /// The same under the lock.
  std::byte* reach_locked(runtime_context& runtime, std::size_t part);

  /// That of this process.
  [[nodiscard]] std::optional<std::size_t> own_part() const;

  [[nodiscard]] int rank_of(std::size_t part) const noexcept { return blocks[part].owner.id(); }
  [[nodiscard]] std::vector<target> owners() const;
  [[nodiscard]] bool is_same_array(const global_state& other) const noexcept { return blocks[0] == other.blocks[0]; }

  const geometry shape;
  const std::vector<resource> blocks;  ///< By part.
  shared_handle halo_plan;             ///< Made on first use. Guarded by the runtime's lock.

 private:
  std::vector<part_access> accesses_;
  std::vector<std::shared_ptr<const mapping>> mappings_;
};

error freed_array(target owner);

/// Stands for the view where calls and copies are ordered: its elements from the first to the last, row by row.
buffer_use use_of(const global_view& view, access how);

/// Frees a whole array at the end of a scope.
class scoped_array {
 public:
  explicit scoped_array(global_view whole) noexcept : view_(std::move(whole)) {}
  scoped_array(const scoped_array&) = delete;
  scoped_array& operator=(const scoped_array&) = delete;
  ~scoped_array() { free_global(view_); }

  [[nodiscard]] const global_view& view() const noexcept { return view_; }
  global_view release() noexcept { return std::exchange(view_, {}); }

 private:
  global_view view_;
};

/// An array of the view's extents, in blocks of rows on the same targets.
global_view allocate_like(const global_view& model);

}  // namespace ferry::detail
