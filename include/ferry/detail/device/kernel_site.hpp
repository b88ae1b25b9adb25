#pragma once

namespace ferry::detail {

/// Where a program starts a kernel, for errors and traces. Not `std::source_location`, which clang 14 lacks.
struct kernel_site {
  /// As a default argument, it names the caller.
  static constexpr kernel_site here(const char* function = __builtin_FUNCTION(), const char* file = __builtin_FILE(),
                                    int line = __builtin_LINE()) noexcept {
    return {function, file, line};
  }

  bool operator==(const kernel_site&) const = default;

  const char* function;
  const char* file;
  int line;
};

}  // namespace ferry::detail
