#pragma once

#include "task/loop/member_plan.hpp"
#include "task/loop_run/array_block.hpp"
#include "task/run/device_copies.hpp"
#include "task/run/local_step.hpp"

#include <map>
#include <vector>

namespace ferry::detail {

/// Where a member runs.
struct member_place {
  owner_state& owner;
  accelerator* device = nullptr;
  unit_number unit = cpu_unit;
  int target_id = 0;
  element_copier copier = nullptr;                  ///< For a device. The first loop that it runs brings it.
  std::vector<pinned_region>* in_use = nullptr;     ///< What its kernels may need until the operation is confirmed.
  std::map<std::uint64_t, index_set> huge_pages{};  ///< By array: the bytes for which it has asked.
};

/// Packed elements, on a device or, if that is null, in the CPU's memory.
struct packed_place {
  std::byte* data;
  accelerator* device = nullptr;
};

/// The arrays of one plan where its member has them, and the copies of their elements in and out.
class part_memory {
 public:
  part_memory(const member_plan& plan, member_place& place);

  /// Before each operation: allocates what the plan says, and finds the arrays. Returns whether any may have moved.
  bool prepare();

  /// After it: frees what the plan says.
  void release();

  [[nodiscard]] const std::vector<array_block>& blocks() const noexcept { return blocks_; }
  [[nodiscard]] std::size_t bytes_of(const parcel_plan::item& item) const noexcept {
    return item.elements.size() * plan_.loop.arrays[item.array].element_size;
  }

  // The elements must be the plan's. On a device, no kernel that touches them may be queued.
  void pack(std::size_t array, const index_set& elements, packed_place to);
  void unpack(std::size_t array, const index_set& elements, packed_place from);

  /// What the part touches, where the CPU can: in place, or in a copy that lasts as long as the result.
  struct cpu_blocks {
    std::vector<array_block> blocks;
    std::vector<mapping> copies;
  };

  cpu_blocks on_cpu();

 private:
  /// Some elements of a device's block: as a few strided copies, or as a list for a kernel.
  struct selection {
    struct rows {
      std::size_t offset;
      strided_bytes shape;
    };

    std::vector<rows> copies;
    std::shared_ptr<std::byte> positions;
    std::size_t count = 0;
  };

  void ask_for_huge_pages(std::size_t array, std::span<std::byte> memory);
  const selection& select(std::size_t array, const index_set& elements);
  void copy_on_device(std::size_t array, const index_set& elements, packed_place packed, bool gathers);

  const member_plan& plan_;
  member_place& place_;
  std::vector<array_block> blocks_;
  bool is_prepared_ = false;
  std::map<const index_set*, selection> selections_;
};

}  // namespace ferry::detail
