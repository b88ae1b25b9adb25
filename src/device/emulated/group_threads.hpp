#pragma once

#include "base/fiber/fiber.hpp"

#include <ferry/detail/device/emulated_launch.hpp>

#include <array>
#include <cstring>
#include <functional>
#include <vector>

namespace ferry::detail {

/// The padding of a struct is copied with it, and holds whatever was on the stack. This makes that the same each time.
template <std::size_t Bytes>
[[gnu::noinline]] void clear_stack() noexcept {
  std::array<std::byte, Bytes> below;
  explicit_bzero(below.data(), below.size());
}

/// Runs the kernel of one group at a time, on fibers that take turns from one barrier to the next.
///
/// Two of them share the steps of each `for_each`. They do so in the same way in every run, so that they leave the same
/// padding. In the *other order* they go backwards, and a third, which gets no steps, repeats whatever lies outside
/// them.
class group_threads {
 public:
  /// Throws `ferry::error` if there is no room for the stacks.
  void prepare(std::size_t scratch_bytes);

  /// Calls `as_kernel(part)` on each fiber. Returns what the kernel has done that a group must not, or null.
  using kernel_runner = std::function<void(const std::function<void()>& part)>;
  const char* run(const emulated_job& job, std::size_t item, bool in_other_order, std::byte garbage,
                  const kernel_runner& as_kernel) noexcept;

 private:
  std::array<std::unique_ptr<fiber>, 3> stacks_;
  std::vector<std::byte> scratch_;
  std::vector<std::byte> shared_value_;
};

/// What `emulated_job::run` is given. It means something only for a group.
struct emulated_thread {
  std::byte* scratch = nullptr;
  std::vector<std::byte>* shared_value = nullptr;
  const char** misuse = nullptr;
  fiber* stack = nullptr;
  std::size_t number = 0;
  bool goes_backwards = false;

  const void* kernel_frames_end = nullptr;
  bool is_in_step = false;
  std::size_t steps_taken = 0;  ///< Here rather than in a register, which a step would save on its stack.
};

}  // namespace ferry::detail
