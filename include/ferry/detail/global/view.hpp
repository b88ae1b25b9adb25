// Global arrays as the runtime sees them: untyped, and of three dimensions.
#pragma once

#include <ferry/detail/base/coordinates.hpp>
#include <ferry/detail/base/shared_handle.hpp>
#include <ferry/detail/global/atomics.hpp>
#include <ferry/detail/global/axis.hpp>
#include <ferry/detail/message/values.hpp>
#include <ferry/detail/runtime/completion.hpp>
#include <ferry/layout.hpp>
#include <ferry/target.hpp>

#include <array>
#include <atomic>
#include <span>
#include <vector>

namespace ferry::detail {

inline constexpr std::size_t max_global_alignment = 128;

/// Along each axis, `counts` indices that start at `offsets` and are `steps` apart.
struct selection {
  [[nodiscard]] std::size_t size() const noexcept { return counts[0] * counts[1] * counts[2]; }
  [[nodiscard]] std::size_t index(std::size_t along, std::size_t i) const noexcept {
    return offsets[along] + i * steps[along];
  }
  bool operator==(const selection&) const = default;

  point offsets{};
  point counts{};
  point steps{1, 1, 1};
};

/// Raised when a process is lost or a runtime ends, so that every short cut to a part is checked again.
extern std::atomic<std::uint64_t> access_epoch;

/// Where a part's elements lie in its block, and the short cut to them for a process of the same node.
struct part_access {
  [[nodiscard]] bool is_direct() const noexcept {
    return checked_in.load(std::memory_order_acquire) == access_epoch.load(std::memory_order_relaxed) &&
           std::atomic_ref(*reinterpret_cast<std::uint64_t*>(block)).load(std::memory_order_relaxed) == stamp;
  }

  std::atomic<std::uint64_t> checked_in{0};  ///< The epoch in which `block` was found usable.
  std::byte* block = nullptr;                ///< Its first word is `stamp` until it is freed.
  std::uint64_t stamp = 0;                   ///< No other block has the same.
  std::size_t origin = 0;                    ///< The offset of the part's first own element.
  point pitches{};                           ///< The bytes from one index to the next.
};

/// What the handles of a global array in one process share.
struct global_parts : shared_state {
  std::array<axis, point_rank> axes;
  std::span<part_access> parts;  ///< Row by row.
};

struct element_place {
  std::size_t part = 0;
  std::size_t offset = 0;  ///< In its block.
};

[[noreturn]] void throw_bad_index(std::size_t rank, const point& index, const point& extents);

/// A global array, or a slice of one.
struct global_view {
  [[nodiscard]] global_parts& parts() const noexcept { return *static_cast<global_parts*>(array.get()); }

  /// Throws `ferry::error` for an index that is out of range.
  template <std::size_t Rank>
  [[nodiscard]] [[gnu::always_inline]] element_place locate(const coordinates<Rank>& index) const {
    constexpr std::size_t first = point_rank - Rank;
    for (std::size_t i = 0; i < Rank; ++i) {
      if (index.values[i] >= chosen.counts[first + i]) throw_bad_index(Rank, index.as_point(0), chosen.counts);
    }
    element_place found;
    std::array<std::size_t, Rank> local{};
    for (std::size_t i = 0; i < Rank; ++i) {
      const axis& along = parts().axes[first + i];
      const axis::place place = along.locate(chosen.index(first + i, index.values[i]));
      found.part = found.part * along.parts + place.part;
      local[i] = place.local;
    }
    const part_access& part = parts().parts[found.part];
    found.offset = part.origin;
    for (std::size_t i = 0; i < Rank; ++i) found.offset += local[i] * part.pitches[first + i];
    return found;
  }

  shared_handle array;
  selection chosen;
};

template <std::size_t Rank, class Indices>
std::vector<element_place> locate_each(const global_view& view, const Indices& indices) {
  std::vector<element_place> places;
  if constexpr (requires { std::size(indices); }) places.reserve(std::size(indices));
  for (const coordinates<Rank> at : indices) places.push_back(view.locate(at));  // NOLINT(*-inefficient-vector-*)
  return places;
}

/// What a new array is to be like.
struct array_request {
  template <class T, std::size_t Rank>
  static array_request of(const layout<Rank>& spread) noexcept {
    array_request made{Rank, sizeof(T), layout_of<T>().isa_dependent};
    for (std::size_t i = 0; i < Rank; ++i) {
      const std::size_t along = point_rank - Rank + i;
      made.grid[along] = spread.grid[i];
      made.block[along] = spread.block[i];
      made.halo[along] = spread.halo[i];
      made.periodic[along] = spread.periodic[i];
    }
    return made;
  }

  std::size_t rank;
  std::size_t element_size;
  bool isa_dependent;
  point grid{1, 1, 1};
  point block{};
  point halo{};
  std::array<bool, point_rank> periodic{};
};

global_view allocate_global(std::span<const target> owners, const point& extents, const array_request& wanted);

/// Frees the memory after the calls and copies in flight that use it.
void free_global(const global_view& whole) noexcept;

global_view slice_of(const global_view& whole, std::size_t rank, const selection& part);
target owner_of(const global_view& view, std::size_t part);

/// Elements in this process's memory.
struct local_elements {
  std::byte* data = nullptr;
  point extents{};
  point pitches{};
};

local_elements own_part_of(const global_view& view, bool with_halo);
point index_of_own(const global_view& view, std::size_t rank, const point& local_index);

/// The long way, for a part with no short cut. `result` gets what the element was, if that is wanted.
void access_element(const global_view& view, element_place place, element_access how, const void* operands,
                    void* result);

/// `results` gets the elements one after another.
void gather_elements(const global_view& view, std::span<const element_place> places, element_kind kind, void* results);

/// In a call, `is_writable` decides which copies and saves of the sender it is ordered with.
void write_view(writer& out, const global_view& view, bool is_writable = false);
global_view read_view(reader& in);

}  // namespace ferry::detail
