#include "base/system/blocked_thread.hpp"

#include "base/machine.hpp"
#include "base/system/own_memory.hpp"
#include "base/text.hpp"

#include <pthread.h>
#include <sys/syscall.h>

#include <sstream>

namespace ferry::detail {
namespace {

/// Through the kernel, since the memory may be gone by now.
bool is_mutex_held_by(std::uint64_t address, int thread) {
  pthread_mutex_t mutex{};  // NOLINT(*-non-copyable-objects): it is only looked at.
  return own_memory().read(address, &mutex, sizeof mutex) && mutex.__data.__owner == thread;
}

}  // namespace

std::optional<thread_blockage> find_blockage(int thread) {
  constexpr std::uint64_t contended_mutex = 2;
  constexpr std::uint64_t awaited_guard = 0x1'01'00;  // libstdc++'s bytes for "pending" and "has waiters".
  const std::string folder = concat("/proc/self/task/", thread, "/");
  const std::string system_call = read_file(folder + "syscall");
  long number = -1;
  std::uint64_t address = 0;
  std::uint64_t operation = 0;
  std::uint64_t expected = 0;
  std::uint64_t timeout = 0;
  std::istringstream fields(system_call);
  fields >> number >> std::hex >> address >> operation >> expected >> timeout;
  if (!fields || number != SYS_futex || timeout != 0) return std::nullopt;

  auto what = thread_blockage::kind::other;
  if (expected == contended_mutex && is_mutex_held_by(address, thread)) what = thread_blockage::kind::own_mutex;
  if (expected == awaited_guard) what = thread_blockage::kind::initialisation;
  return thread_blockage{what, system_call + read_file(folder + "schedstat")};
}

}  // namespace ferry::detail
