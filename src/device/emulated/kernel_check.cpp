#include "device/emulated/kernel_check.hpp"

#include "base/scope_exit.hpp"
#include "base/system/own_memory.hpp"
#include "base/text.hpp"

#include <algorithm>
#include <cstring>

namespace ferry::detail {
namespace {

using memory_region = guarded_memory::region;

/// The bytes of the regions that a kernel has written, at one moment.
class memory_image {
 public:
  explicit memory_image(const guarded_memory& memory) : memory_(memory) {}

  void take() {
    bytes_.clear();
    for (const memory_region* part : memory_.written()) {
      bytes_.insert(bytes_.end(), memory_.bytes_of(*part).begin(), memory_.bytes_of(*part).end());
    }
  }

  /// A region that was first written later is as it was before the kernel.
  [[nodiscard]] const std::byte* of(const memory_region& part) const noexcept {
    return part.place < bytes_.size() ? bytes_.data() + part.place : memory_.saved_bytes_of(part).data();
  }

  void restore() const {
    for (const memory_region* part : memory_.written()) {
      std::memcpy(memory_.bytes_of(*part).data(), of(*part), part->size);
    }
  }

 private:
  const guarded_memory& memory_;
  std::vector<std::byte> bytes_;
};

constexpr const char* has_a_fault =
    "touches memory that is not the device's, traps, or divides by zero. Look for an index out of range, an index that "
    "is uninitialised, or a captured host address";

enum class mistake : std::uint8_t { none, order, uninitialised };

class checked_run {
 public:
  checked_run(const emulated_job& job, guarded_memory& memory, kernel_threads& threads, const std::string& device_name)
      : job_(job), memory_(memory), threads_(threads), device_name_(device_name) {}

  /// What seems a mistake is tried once more on one thread. With every region open by then, no fault disturbs the
  /// stack, and atomic operations keep one order.
  void run(std::uint64_t seed) {
    if (uses_host_captures()) {
      throw error_of_kernel(
          "uses host memory that it has captured: a reference, this, a container, or a span that is not the device's. "
          "Capture by value, with [=], only numbers and the spans of the call's parameters or of a ferry::scratch");
    }
    mistake found = try_in({.seed = seed});
    if (found != mistake::none) found = try_in({.seed = seed, .is_serial = true});
    result_.restore();
    if (found == mistake::order) throw order_error();
    if (found == mistake::uninitialised) {
      throw error_of_kernel(
          "uses scratch memory that is uninitialised, and holds garbage on a GPU. Write each element before it is "
          "read, or take a ferry::buffer, which starts at zero");
    }
  }

  /// Its results no longer count, but on a GPU it would still run.
  void run_after(const std::exception_ptr& earlier) {
    if (uses_host_captures()) return;
    run_outcome outcome;
    run_both_halves(job_, {}, outcome);
    if (!outcome.fault) return;
    throw error(concat(describe_exception(earlier), ". After that, the kernel in ", describe(job_.site),
                       " has a fault, which would lose a GPU. If the first guards it, check with parallel_reduce, "
                       "which waits"));
  }

 private:
  template <class... Parts>
  [[nodiscard]] error error_of_kernel(const Parts&... what) const {
    return make_error("the kernel in ", describe(job_.site), " on ", device_name_, " ", what...);
  }

  [[nodiscard]] error order_error() const {
    return error_of_kernel(
        "depends on the order of its indices, which a GPU runs at once: one of them reads or writes what another "
        "writes. Write to a second array, or use ferry::atomic_ref or parallel_reduce",
        job_.has_groups ? ". In a group, write only inside for_each and once" : "");
  }

  void run_both_halves(const emulated_job& job, const run_style& style, run_outcome& outcome) {
    threads_.run_half(job, 0, style, outcome);
    threads_.run_half(job, 1, style, outcome);
  }

  /// A word that looks like a host address may be a number, or padding. So a trial has a bit set in each such word
  /// that makes it no address at all, and only a kernel that then stumbles over one is refused.
  bool uses_host_captures() {
    constexpr std::uintptr_t beyond_addresses = std::uintptr_t{1} << 54U;
    struct alignas(128) aligned_words {
      std::array<std::uintptr_t, 16> words;
    };
    std::vector<aligned_words> copy(job_.work_size / sizeof(aligned_words) + 1);
    std::memcpy(copy.data(), job_.work, job_.work_size);
    bool has_suspects = false;
    for (aligned_words& some : copy) {
      for (std::uintptr_t& word : some.words) {
        const auto* const address = reinterpret_cast<const void*>(word);  // NOLINT(performance-no-int-to-ptr)
        if (memory_.contains(address) || !is_mapped_address(word)) continue;
        word |= beyond_addresses;
        has_suspects = true;
      }
    }
    if (!has_suspects) return false;

    emulated_job trial = job_;
    trial.work = copy.data();
    run_outcome outcome;
    run_both_halves(trial, {}, outcome);
    before_.restore();
    const auto address = reinterpret_cast<std::uintptr_t>(outcome.fault.value_or(nullptr));
    return outcome.fault && (address == 0 || address >= beyond_addresses);
  }

  mistake try_in(run_style style) {
    run_outcome outcome;
    memory_image first_half(memory_);
    before_.restore();
    const time_point start = now();
    threads_.run_half(job_, 0, style, outcome);
    if (job_.items > 1) first_half.take();
    threads_.run_half(job_, 1, style, outcome);
    if (outcome.thrown) std::rethrow_exception(outcome.thrown);
    outcome.failure.throw_if_any(job_.site);
    if (outcome.fault) throw error_of_kernel(has_a_fault);
    if (outcome.group_misuse != nullptr) throw error_of_kernel(outcome.group_misuse.load());
    // With other data, a wrong kernel may never end.
    style.time_limit = 1s + 50 * (now() - start);
    result_.take();

    const bool has_an_order = job_.items > 1 || job_.has_groups;
    if (has_an_order && !outcome.has_used_atomics && depends_on_order(style, first_half)) return mistake::order;
    return depends_on_garbage(style) ? mistake::uninitialised : mistake::none;
  }

  /// Runs the halves the other way round. If the items are independent, that gives the same, and each byte ends as the
  /// one half that changes it has left it. An update that a GPU could lose fails the second test.
  bool depends_on_order(run_style style, const memory_image& first_half) {
    style.in_other_order = true;
    run_outcome outcome;
    memory_image second_half(memory_);
    before_.restore();
    threads_.run_half(job_, 1, style, outcome);
    second_half.take();
    threads_.run_half(job_, 0, style, outcome);
    if (outcome.has_stopped()) return true;
    return std::ranges::any_of(memory_.written(), [&](const memory_region* part) {
      const std::byte* const result = result_.of(*part);
      return std::memcmp(result, memory_.bytes_of(*part).data(), part->size) != 0 ||
             !is_union_of(result, before_.of(*part), first_half.of(*part), second_half.of(*part), part->size);
    });
  }

  static bool is_union_of(const std::byte* result, const std::byte* before, const std::byte* one,
                          const std::byte* other, std::size_t size) noexcept {
    constexpr std::size_t piece = 1024;  // Regions are whole pages.
    for (std::size_t start = 0; start < size; start += piece) {
      const auto are_equal = [start](const std::byte* x, const std::byte* y) {
        return std::memcmp(x + start, y + start, piece) == 0;
      };
      if (are_equal(one, before) && are_equal(other, result)) continue;
      bool fits = true;
      for (std::size_t i = start; i < start + piece; ++i) {
        const std::byte expected = one[i] != before[i] ? one[i] : other[i];
        fits &= result[i] == expected && (other[i] == before[i] || other[i] == expected);
      }
      if (!fits) return false;
    }
    return true;
  }

  /// Runs it again with zeros for garbage. Unless that shows a mistake, it also tells which bytes have been written.
  bool depends_on_garbage(run_style style) {
    std::vector<memory_region*> with_garbage = memory_.touched();
    std::erase_if(with_garbage, [](const memory_region* part) { return !part->has_uninitialised; });
    if (with_garbage.empty() && job_.scratch_bytes == 0) return false;

    before_.restore();
    for (memory_region* part : with_garbage) {
      memory_.make_writable(*part);
      const std::span<const bool> flags = memory_.flags_of(*part);
      const std::span<std::byte> bytes = memory_.bytes_of(*part);
      for (std::size_t i = 0; i < part->size; ++i) bytes[i] = flags[i] ? std::byte{0} : bytes[i];
    }
    style.garbage = std::byte{0};
    run_outcome outcome;
    run_both_halves(job_, style, outcome);
    const auto shows_garbage = [this](const memory_region* part) { return has_used_garbage(*part); };
    if (outcome.has_stopped() || std::ranges::any_of(memory_.written(), shows_garbage)) return true;
    for (memory_region* part : memory_.written()) note_garbage_in(*part);
    return false;
  }

  /// Garbage that is only copied stays marked, until something is computed from it. Outside scratch memory it must pass
  /// for padding, which is short, and never comes first.
  [[nodiscard]] bool has_used_garbage(const memory_region& part) const noexcept {
    constexpr std::size_t longest_padding = 63;
    const std::byte* const with_garbage = result_.of(part);
    const std::byte* const with_zeros = memory_.bytes_of(part).data();
    if (std::memcmp(with_garbage, with_zeros, part.size) == 0) return false;
    const std::span<const bool> was_garbage = memory_.flags_of(part);
    std::size_t copied_in_a_row = 0;
    for (std::size_t i = 0; i < part.size; ++i) {
      const bool differs = with_garbage[i] != with_zeros[i];
      if (differs && (with_garbage[i] != guarded_memory::garbage || with_zeros[i] != std::byte{0})) return true;
      const bool is_copied_out = differs && !part.is_scratch && !was_garbage[i];
      copied_in_a_row = is_copied_out ? copied_in_a_row + 1 : 0;
      if (copied_in_a_row > longest_padding || (is_copied_out && i == 0 && part.is_first)) return true;
    }
    return false;
  }

  void note_garbage_in(memory_region& part) const noexcept {
    const std::byte* const with_garbage = result_.of(part);
    const std::byte* const with_zeros = memory_.bytes_of(part).data();
    const bool has_some = std::memcmp(with_garbage, with_zeros, part.size) != 0;
    if (!std::exchange(part.has_uninitialised, has_some) && !has_some) return;
    const std::span<bool> flags = memory_.flags_of(part);
    for (std::size_t i = 0; i < part.size; ++i) flags[i] = with_garbage[i] != with_zeros[i];
  }

  const emulated_job& job_;
  guarded_memory& memory_;
  kernel_threads& threads_;
  const std::string& device_name_;
  const memory_image before_{memory_};
  memory_image result_{memory_};
};

}  // namespace

void run_and_check(const emulated_job& job, std::uint64_t seed, guarded_memory& memory, kernel_threads& threads,
                   const std::string& device_name, const std::exception_ptr& earlier) {
  memory.close();
  const scope_exit closed_again([&memory] { memory.close(); });
  checked_run kernel(job, memory, threads, device_name);
  if (earlier) return kernel.run_after(earlier);
  kernel.run(seed);
}

}  // namespace ferry::detail
