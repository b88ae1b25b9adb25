// The library defines `chdir`, `fchdir`, `umask`, `setenv`, `putenv` and `unsetenv`. Each passes on to the C library,
// and notes the change for `host_environment`.
#pragma once

namespace ferry::detail {

/// Looks up the C library's own, so that a forked child need not. Calling it also gets them linked.
void bind_environment_hooks() noexcept;

}  // namespace ferry::detail
