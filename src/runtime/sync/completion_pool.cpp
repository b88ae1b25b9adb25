// Keeps the states of finished futures for reuse, so that a small call allocates nothing.
#include "runtime/sync/completion_pool.hpp"

#include "base/scope_exit.hpp"

#include <ferry/detail/runtime/request.hpp>

#include <new>
#include <utility>

// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" [[gnu::weak]] void __asan_init();

namespace ferry::detail {
namespace {

constexpr std::size_t block_size = pooled_completion_size;
constexpr std::size_t max_spare_blocks = 4096;
static_assert(sizeof(request) <= block_size);

struct spare_block {
  spare_block* next;
};

struct pool {
  spare_block* first = nullptr;
  std::size_t room = 0;
  bool opened = false;
};

[[gnu::tls_model("initial-exec")]] constinit thread_local pool own_pool;

void close_pool() noexcept {
  own_pool.room = 0;
  while (own_pool.first != nullptr) ::operator delete(std::exchange(own_pool.first, own_pool.first->next));
}

[[gnu::noinline]] void delete_or_open_pool(void* memory) noexcept {
  ::operator delete(memory);
  if (std::exchange(own_pool.opened, true)) return;
  thread_local const scope_exit at_end_of_thread(close_pool);
  own_pool.room = __asan_init != nullptr ? 0 : max_spare_blocks;  // Reuse would hide a use after free.
}

}  // namespace

// Not inlined: a job may move to another thread between two uses of the pool.

[[gnu::noinline]] void* completion::operator new(std::size_t size) {  // NOLINT(misc-new-delete-overloads)
  if (size > block_size) return ::operator new(size);
  if (own_pool.first == nullptr) return ::operator new(block_size);
  ++own_pool.room;
  return std::exchange(own_pool.first, own_pool.first->next);
}

[[gnu::noinline]] void completion::operator delete(void* memory, std::size_t size) noexcept {
  if (size > block_size || own_pool.room == 0) {
    delete_or_open_pool(memory);
    return;
  }
  --own_pool.room;
  own_pool.first = ::new (memory) spare_block{own_pool.first};
}

}  // namespace ferry::detail
