#include "device/cpu/scratch_pool.hpp"

#include "base/bits.hpp"
#include "base/machine.hpp"
#include "base/spin_lock.hpp"
#include "base/system/mapping.hpp"
#include "base/text.hpp"
#include "base/time.hpp"

#include <array>
#include <bit>
#include <mutex>

namespace ferry::detail {
namespace {

// Blocks come in powers of two, so that they are found again. Pages that nobody touches take no memory.
constexpr std::size_t smallest_scratch = 4096;
constexpr std::size_t scratch_orders = 64;

/// A program that steps through several kernels with their own temporaries keeps them all.
constexpr duration longest_unused = 2s;

class cpu_scratch final : public scratch_block {
 public:
  void release() noexcept override;

  mapping memory;
  std::size_t order = 0;
  std::size_t granted = 0;  ///< The most that it has been asked for.
  cpu_scratch* next = nullptr;
  time_point unused_since{};  ///< As first seen by a trim.
};

/// The free blocks of one size, the last used first.
struct alignas(64) free_list {
  spin_lock lock;
  cpu_scratch* first = nullptr;
};

constinit std::array<free_list, scratch_orders> free_scratch{};

void cpu_scratch::release() noexcept {
  free_list& list = free_scratch[order];
  unused_since = {};
  const std::lock_guard lock(list.lock);
  next = std::exchange(list.first, this);
}

cpu_scratch* take_free_scratch(std::size_t order) noexcept {
  free_list& list = free_scratch[order];
  const std::lock_guard lock(list.lock);
  cpu_scratch* const found = list.first;
  if (found != nullptr) list.first = found->next;
  return found;
}

void free_scratch_unused_for(duration least) {
  const time_point present = now();
  for (free_list& list : free_scratch) {
    std::unique_lock lock(list.lock);
    cpu_scratch** link = &list.first;
    for (; *link != nullptr; link = &(*link)->next) {
      if ((*link)->unused_since == time_point()) (*link)->unused_since = present;
      if (present - (*link)->unused_since >= least) break;
    }
    cpu_scratch* old = std::exchange(*link, nullptr);
    lock.unlock();
    while (old != nullptr) delete std::exchange(old, old->next);
  }
}

error lack_of_scratch(std::size_t size) {
  return make_error("cannot allocate scratch memory of ", describe_bytes(size), " on ", host_name(), ", which has ",
                    describe_bytes(available_memory()), " free. Work on the data in parts");
}

/// The kernel would grant it, and kill some process when it is touched.
void require_room_for_scratch(std::size_t size, std::size_t granted) {
  constexpr std::size_t worth_asking = std::size_t{16} << 20U;
  const std::size_t more = size - granted;
  if (more < worth_asking || more <= available_memory()) return;
  free_scratch_unused_for(0s);
  if (more > available_memory()) throw lack_of_scratch(size);
}

/// Large blocks start at different offsets, for the reason given at `cpu_device::next_stagger`.
std::unique_ptr<cpu_scratch> map_scratch(std::size_t order) {
  constexpr std::size_t worth_huge_pages = std::size_t{8} << 20U;
  constexpr std::size_t step = 3 * smallest_scratch + 2 * max_scratch_alignment;
  static constinit std::atomic<std::size_t> blocks{0};
  const std::size_t size = std::size_t{1} << order;
  const std::size_t stagger = size < 16 * smallest_scratch ? 0 : blocks++ % 16 * step;
  auto made = std::make_unique<cpu_scratch>();
  constexpr int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
  made->memory = mapping(mmap(nullptr, stagger + size, PROT_READ | PROT_WRITE, flags, -1, 0), stagger + size);
  if (made->memory.data() == nullptr) return nullptr;
  if (size >= worth_huge_pages) madvise(made->memory.data(), made->memory.size(), MADV_HUGEPAGE);
  made->data = made->memory.data() + stagger;
  made->order = order;
  return made;
}

[[gnu::noinline]] cpu_scratch* grow_scratch(std::unique_ptr<cpu_scratch> block, std::size_t size, std::size_t order) {
  require_room_for_scratch(size, block ? block->granted : 0);
  if (!block) block = map_scratch(order);
  if (!block) {
    free_scratch_unused_for(0s);
    block = map_scratch(order);
  }
  if (!block) throw lack_of_scratch(size);
  block->granted = size;
  return block.release();
}

}  // namespace

scratch_block* take_cpu_scratch(std::size_t size) {
  const auto order = static_cast<std::size_t>(std::bit_width(std::max(size, smallest_scratch) - 1));
  cpu_scratch* const found = take_free_scratch(order);
  if (found != nullptr && found->granted >= size) return found;
  return grow_scratch(std::unique_ptr<cpu_scratch>(found), size, order);
}

void trim_cpu_scratch() { free_scratch_unused_for(longest_unused); }

}  // namespace ferry::detail
