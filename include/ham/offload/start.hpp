#pragma once

#include <ferry/runtime.hpp>

#include <type_traits>

namespace ham {
namespace detail {

template <class Main>
int run_main(int argc, char** argv, Main& host_main) {
  const ferry::runtime runtime(argc, argv);
  if constexpr (std::is_invocable_v<Main&>) {
    return host_main();
  } else {
    return host_main(argc, argv);
  }
}

}  // namespace detail

namespace offload {

/// With HAM_EXPLICIT: starts the targets, once in a program. Returns true on the host. On a target it serves calls, and
/// returns false when the host has called `ham_finalise`.
bool ham_init(int* argc, char*** argv);

/// On the host: finishes all calls, and waits for the targets to end. On a target it does nothing. Returns 0.
int ham_finalise();

}  // namespace offload
}  // namespace ham
