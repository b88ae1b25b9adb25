// Succeeds if ferry refuses a lambda that captures a container, and only that. It links no library.
#include <ferry/parallel.hpp>

#include <cstdlib>
#include <vector>

namespace ferry::detail {
void throw_unfit_for_gpu(const kernel_site& /*site*/, gpu_misfit what) { throw what; }
}  // namespace ferry::detail

template <class Kernel>
bool is_refused(const Kernel& kernel) {
  try {
    check_captures({}, ferry::detail::captures_of(kernel));
  } catch (ferry::detail::gpu_misfit found) {
    return found == ferry::detail::gpu_misfit::container;
  }
  return false;
}

int main() {
  const std::vector<int> numbers(1);
  const std::span<const int> view = numbers;
  const bool refuses_vector = is_refused([=] FERRY_KERNEL(std::size_t i) { return numbers[i]; });
  const bool refuses_span = is_refused([=] FERRY_KERNEL(std::size_t i) { return view[i]; });
  return refuses_vector && !refuses_span ? EXIT_SUCCESS : EXIT_FAILURE;
}
