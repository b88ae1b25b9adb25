#include "call/random_seeds.hpp"

#include "base/bits.hpp"
#include "call/service.hpp"
#include "runtime/sync/runtime_lock.hpp"

#include <ferry/call.hpp>
#include <ferry/fn.hpp>

#include <dlfcn.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <vector>

namespace ferry::detail {
namespace {

/// `rand` and `random` share the first.
enum class generator : std::uint8_t { rand, rand48 };

constinit std::atomic<int> rank_to_seed_with{0};  ///< 0 unless this is a target.
constinit std::array<std::atomic<bool>, 2> was_seeded_by_a_call{};

void set_rand_seed(unsigned seed) {
  static auto* const original = reinterpret_cast<void (*)(unsigned)>(dlsym(RTLD_NEXT, "srandom"));
  if (original != nullptr) return original(seed);
  // A static program has no other definition. A state of this size gives the usual sequence.
  alignas(std::int32_t) static std::array<char, 128> state{};
  initstate(seed, state.data(), state.size());
}

void set_rand48_state(std::uint64_t bits) {
  std::array words{static_cast<unsigned short>(bits), static_cast<unsigned short>(bits >> 16U),
                   static_cast<unsigned short>(bits >> 32U)};
  seed48(words.data());
}

void seed_this_target(generator which, std::uint64_t common_seed) {
  const std::uint64_t own_seed = mix(mix(0, common_seed), index(rank_to_seed_with));
  if (which == generator::rand) return set_rand_seed(static_cast<unsigned>(own_seed));
  set_rand48_state(own_seed);
}

}  // namespace

/// Has external linkage, so that it has the same name in every binary.
void follow_hosts_seed(std::uint8_t which, std::uint64_t seed) {
  if (!was_seeded_by_a_call.at(which)) seed_this_target(static_cast<generator>(which), seed);
}

namespace {

/// A library that ferry calls with the lock held, such as MPI, might set a seed.
bool can_take_runtime_lock() {
  if (!runtime_lock.try_lock_for(1s)) return false;
  runtime_lock.unlock();
  return true;
}

/// The targets that must hear of a new seed. A host that sets one after another and makes no call between them is
/// drawing for itself, and must not fill the queues of busy targets.
std::vector<target> targets_to_seed(runtime_context& runtime) {
  constexpr std::uint64_t most_seeds_in_a_row = 64;
  static constinit std::uint64_t calls_after_last_seed = 0;
  static constinit std::uint64_t seeds_in_a_row = 0;

  const runtime_guard lock(runtime_lock);
  const auto& sent = runtime.get<call_service>();
  std::vector<target> others;
  std::uint64_t calls = 0;
  for (int rank = process_table::host_rank + 1; rank < runtime.peers.size(); ++rank) {
    calls += sent.calls_out.calls_sent_to(rank);
    if (!runtime.peers.loss(rank)) others.push_back(runtime.peers.target_of(rank));
  }
  const bool is_alone = calls == calls_after_last_seed && !sent.has_sent_tasks;
  seeds_in_a_row = is_alone ? seeds_in_a_row + 1 : 1;
  if (seeds_in_a_row > most_seeds_in_a_row) others.clear();
  calls_after_last_seed = calls + others.size();
  return others;
}

/// Posts keep the seed in its place among the thread's calls.
void note_seed(generator which, std::uint64_t seed) noexcept {
  const auto number = static_cast<std::uint8_t>(which);
  if (rank_to_seed_with != 0) {
    was_seeded_by_a_call[number] = true;
    return;
  }
  runtime_context* const runtime = runtime_context::if_running();
  if (runtime == nullptr || runtime->job.part != role::host || !can_take_runtime_lock()) return;
  for (const target each : targets_to_seed(*runtime)) {
    try {
      post(each, fn<follow_hosts_seed>, number, seed);
    } catch (const target_lost&) {  // NOLINT(bugprone-empty-catch): it will draw no more.
    }
  }
}

}  // namespace

void seed_apart(int rank) {
  rank_to_seed_with = rank;
  seed_this_target(generator::rand, static_cast<std::uint64_t>(random()));
  seed_this_target(generator::rand48, static_cast<std::uint64_t>(lrand48()));
}

}  // namespace ferry::detail

// Weak, so that a program may have its own.
extern "C" {

[[gnu::weak]] void srandom(unsigned seed) noexcept {
  ferry::detail::set_rand_seed(seed);
  ferry::detail::note_seed(ferry::detail::generator::rand, seed);
}

[[gnu::weak]] void srand(unsigned seed) noexcept { srandom(seed); }

[[gnu::weak]] void srand48(long seedval) noexcept {
  constexpr std::uint64_t low_bits = 0x330e;  // As POSIX says.
  const auto seed = static_cast<std::uint32_t>(seedval);
  ferry::detail::set_rand48_state(std::uint64_t{seed} << 16U | low_bits);
  ferry::detail::note_seed(ferry::detail::generator::rand48, seed);
}

}  // extern "C"
