#include "device/emulated/faults.hpp"

#include "base/scope_exit.hpp"
#include "device/unit.hpp"

#include <array>
#include <cerrno>
#include <csetjmp>
#include <csignal>

namespace ferry::detail {

struct fault_guard {
  guarded_memory& memory;
  sigjmp_buf way_out{};
  const void* volatile address = nullptr;
};

namespace {

[[gnu::tls_model("initial-exec")]] constinit thread_local fault_guard* running_guard = nullptr;

constinit std::array<std::atomic<fault_watch*>, max_devices> fault_watches{};

/// On x86-64, an address that cannot be formed gives SIGBUS if it is relative to the frame.
constexpr std::array fault_signals{SIGSEGV, SIGBUS};
constinit std::array<struct sigaction, fault_signals.size()> displaced_handlers{};

bool let_intruder_in(const void* address) noexcept {
  fault_watch* const watch = fault_watch::of(address);
  if (watch == nullptr || !watch->memory.open(address)) return false;
  std::size_t none = fault_watch::no_intrusion;
  watch->queued_at_intrusion.compare_exchange_strong(none, watch->queued_work);
  return true;
}

void on_fault(int signal, siginfo_t* about, void* /*registers*/) {
  const scope_exit errno_is_kept([saved = errno] { errno = saved; });
  const bool was_sent = about->si_code <= 0;
  if (fault_guard* const guard = running_guard; guard != nullptr && !was_sent) {
    if (signal == SIGSEGV && guard->memory.open(about->si_addr)) return;
    guard->address = about->si_addr;
    siglongjmp(guard->way_out, 1);  // NOLINT(cert-err52-cpp)
  }
  if (!was_sent && signal == SIGSEGV && let_intruder_in(about->si_addr)) return;
  // The instruction runs again, and faults into the other handler.
  sigaction(signal, &displaced_handlers[signal == SIGSEGV ? 0 : 1], nullptr);
  if (was_sent) raise(signal);
}

}  // namespace

fault_watch::fault_watch(guarded_memory& watched) : memory(watched) {
  for (std::atomic<fault_watch*>& place : fault_watches) {
    fault_watch* none = nullptr;
    if (place.compare_exchange_strong(none, this)) return;
  }
}

fault_watch::~fault_watch() {
  for (std::atomic<fault_watch*>& place : fault_watches) {
    if (place == this) place = nullptr;
  }
}

fault_watch* fault_watch::of(const void* address) noexcept {
  for (fault_watch* const each : fault_watches) {
    if (each != nullptr && each->memory.contains(address)) return each;
  }
  return nullptr;
}

void install_fault_handler() {
  static std::mutex installing;
  const std::lock_guard lock(installing);
  struct sigaction ours{};
  ours.sa_sigaction = on_fault;
  ours.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER;  // So that a jump out of it needs no change of the mask.
  for (std::size_t i = 0; i < fault_signals.size(); ++i) {
    struct sigaction found{};
    sigaction(fault_signals[i], nullptr, &found);
    if (found.sa_sigaction == on_fault) continue;
    displaced_handlers[i] = found;
    sigaction(fault_signals[i], &ours, nullptr);
  }
}

std::optional<const void*> run_guarded(guarded_memory& memory, const std::function<void()>& part) {
  fault_guard guard{memory};
  running_guard = &guard;
  const scope_exit unguarded([] { running_guard = nullptr; });
  if (sigsetjmp(guard.way_out, 0) != 0) return static_cast<const void*>(guard.address);  // NOLINT(cert-err52-cpp)
  part();
  return std::nullopt;
}

guard_pause::guard_pause() noexcept : paused_(std::exchange(running_guard, nullptr)) {}

guard_pause::~guard_pause() { running_guard = paused_; }

}  // namespace ferry::detail
