#include "base/fiber/stack_block.hpp"

#include "base/bits.hpp"

#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <bit>
#include <cstdint>

// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" [[gnu::weak]] void __tsan_init();

namespace ferry::detail {
namespace {

constexpr std::size_t largest_page = std::size_t{64} << 10U;

std::size_t soft_limit(decltype(RLIMIT_AS) of_what) noexcept {
  rlimit limit{};
  getrlimit(of_what, &limit);
  return limit.rlim_cur;
}

/// Stacks lie at the top of the address space, so their addresses show how large it is.
std::size_t address_space() noexcept {
  constexpr std::size_t under_tsan = std::size_t{1} << 40U;
  const std::size_t whole = std::bit_ceil(reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)));
  return std::min(__tsan_init != nullptr ? under_tsan : whole, soft_limit(RLIMIT_AS));
}

/// So wide that a large local array does not reach over it into another stack, where addresses are plentiful.
std::size_t guard_size() noexcept {
  constexpr std::size_t narrowest = std::size_t{1} << 20U;
  constexpr std::size_t widest = std::size_t{256} << 20U;
  constexpr std::size_t guards_that_must_fit = std::size_t{1} << 19U;
  return std::bit_floor(std::clamp(address_space() / guards_that_must_fit, narrowest, widest));
}

}  // namespace

std::shared_ptr<stack_block> stack_block::map(std::size_t stack_size, std::size_t count) {
  auto block = std::make_shared<stack_block>();
  block->guard_size_ = guard_size();
  block->stack_size_ = round_up(stack_size, largest_page);
  block->count_ = count;
  const std::size_t size = count * (block->guard_size_ + block->stack_size_);
  block->memory_ = {mmap(nullptr, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0),
                    size};
  if (block->memory_.data() == nullptr) return nullptr;
  const std::size_t usable = size - block->guard_size_;
  if (mprotect(block->floor(0), usable, PROT_READ | PROT_WRITE) != 0) return nullptr;
  madvise(block->floor(0), usable, MADV_NOHUGEPAGE);
  if (count > 1) madvise(block->floor(0), usable, MADV_DONTDUMP);  // A core dump would search terabytes.
  return block;
}

void stack_block::protect_guard(std::byte* floor, bool is_protected) const noexcept {
  if (floor == this->floor(0)) return;  // That one always is.
  mprotect(floor - guard_size_, guard_size_, is_protected ? PROT_NONE : PROT_READ | PROT_WRITE);
}

void stack_block::discard(std::byte* floor) const noexcept { madvise(floor, stack_size_, MADV_DONTNEED); }

std::size_t default_stack_size() noexcept {
  constexpr std::size_t usual = std::size_t{8} << 20U;
  constexpr std::size_t for_unlimited = std::size_t{512} << 20U;
  constexpr std::size_t stacks_that_must_fit = 1024;
  const std::size_t limit = soft_limit(RLIMIT_STACK);
  const std::size_t wanted = limit == RLIM_INFINITY ? for_unlimited : limit;
  return std::max(usual, std::min(wanted, address_space() / stacks_that_must_fit));
}

}  // namespace ferry::detail
