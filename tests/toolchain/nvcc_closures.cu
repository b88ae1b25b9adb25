// Succeeds if ferry sees through nvcc's wrapper of a lambda, to its real type and its captures. It links no library.
#include <ferry/parallel.hpp>

#include <cstdlib>
#include <type_traits>
#include <vector>

namespace ferry::detail {
void throw_unfit_for_cuda(cuda_misfit what) { throw what; }
}  // namespace ferry::detail

using ferry::detail::cuda_misfit;

template <class Kernel>
bool is_refused_as(cuda_misfit expected, const Kernel& kernel) {
  const bool is_unwrapped = !std::is_same_v<decltype(ferry::detail::closure_in(kernel)), const Kernel&>;
  try {
    check_captures(ferry::detail::captures_of(kernel));
  } catch (cuda_misfit found) {
    return is_unwrapped && found == expected;
  }
  return false;
}

int main() {
  const std::vector<int> numbers(1);
  const bool right = is_refused_as(cuda_misfit::container, [=] FERRY_KERNEL(std::size_t i) { return numbers[i]; });
  return right ? EXIT_SUCCESS : EXIT_FAILURE;
}
