// How many threads OpenMP and BLAS start in a target.
#pragma once

#include <optional>
#include <string>

namespace ferry::detail {

/// The "NAME=value" that keeps them to `cores` in a new process. None if the user has set it.
///
/// It is OpenMP's variable, on which OpenBLAS, MKL and BLIS fall back where their own are not set.
std::optional<std::string> thread_limit_variable(int cores);

/// The same for this process, whose libraries may have read the environment already. Call it once, on the thread that
/// will run calls. A count that the user has set, in the environment or by a call, stays.
void limit_library_threads(int cores);

/// For a process that is the program's own: limits only OpenMP, and only on the threads that call the next function.
void set_openmp_limit(int cores);

/// OpenMP keeps its count per thread, and libgomp gives a new thread the one that it found when it was loaded.
void limit_openmp_on_this_thread() noexcept;

}  // namespace ferry::detail
