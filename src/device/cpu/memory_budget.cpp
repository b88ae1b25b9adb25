#include "device/cpu/memory_budget.hpp"

#include "base/machine.hpp"
#include "base/text.hpp"
#include "base/time.hpp"

#include <unistd.h>

#include <algorithm>
#include <thread>

namespace ferry::detail {

std::ptrdiff_t memory_budget::room() const {
  // In this order, a page that is touched in between counts twice rather than not at all.
  const auto untouched = static_cast<std::ptrdiff_t>(file_.untouched_reservations());
  return static_cast<std::ptrdiff_t>(available_memory()) - untouched;
}

template <class Attempt>
bool memory_budget::retry_while_freeing(Attempt attempt) const {
  constexpr duration patience = 600ms;  // An idle process takes up to 500 ms to give up the blocks that it keeps.
  constexpr std::ptrdiff_t progress = std::ptrdiff_t{16} << 20U;
  if (attempt()) return true;
  const duration pause = 5ms + getpid() % 32 * 300us;  // Two that were in each other's way do not meet again.
  std::ptrdiff_t most_room = room();
  for (time_point deadline = now() + patience; now() < deadline;) {
    std::this_thread::sleep_for(pause);
    if (attempt()) return true;
    if (const std::ptrdiff_t found = room(); found > most_room + progress) {
      most_room = found;
      deadline = now() + patience;
    }
  }
  return false;
}

void memory_budget::reserve(std::size_t size, const char* purpose) {
  for (std::size_t credit = credit_; size <= credit;) {
    if (credit_.compare_exchange_weak(credit, credit - size)) return file_.reserve(size);
  }

  // The reservation comes first, so that two who ask at once cannot both be given the last room.
  const auto try_to_reserve = [&] {
    file_.reserve(size);
    const bool fits = room() >= 0;
    if (!fits) file_.unreserve(size);
    return fits;
  };
  const bool is_possible = size <= most_credit || size <= total_memory();
  if (is_possible && retry_while_freeing(try_to_reserve)) {
    credit_ = most_credit;
    return;
  }
  const std::size_t untouched = file_.untouched_reservations();
  throw make_error("cannot allocate ", purpose, " of ", describe_bytes(size), " on ", host_name(), ", which has ",
                   describe_bytes(available_memory()), " free",
                   untouched != 0 ? concat(", and has promised ", describe_bytes(untouched), " of that to others") : "",
                   ". Free other buffers or arrays, or spread the data over more nodes");
}

void memory_budget::give_back(std::size_t size) noexcept {
  file_.unreserve(size);
  std::size_t credit = credit_;
  while (!credit_.compare_exchange_weak(credit, std::min(credit + size, most_credit))) {
  }
}

std::uint64_t memory_budget::extend_file(std::size_t size) {
  std::optional<std::uint64_t> offset;
  const auto try_to_extend = [&] {
    offset = file_.try_extend(size);
    return offset.has_value();
  };
  return retry_while_freeing(try_to_extend) ? *offset : file_.extend(size);
}

}  // namespace ferry::detail
