// HAM-Offload's API, on ferry. Link `ferry::ham`.
//
// Unless HAM_EXPLICIT is defined, the `main` that follows this header runs on the host alone, within a runtime.
#pragma once

#if __cplusplus < 202002L
#error "ferry: this needs C++20. Add -std=c++20."
#endif

#include <ham/offload/buffers.hpp>
#include <ham/offload/calls.hpp>
#include <ham/offload/nodes.hpp>
#include <ham/offload/start.hpp>

// HAM-Offload's own header brings these along, and its programs rely on that.
#include <algorithm>
#include <cassert>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <iostream>
#include <map>
#include <sstream>
#include <string>
#include <typeinfo>
#include <vector>
#if defined(HAM_COMM_MPI)
#include <mpi.h>
#endif

/// Marks a variable as unused on purpose.
#define HAM_UNUSED_VAR(variable) static_cast<void>(variable)

/// A stream for messages. With HAM_LOG_NODE_PREFIX, each starts with its node.
#if defined(HAM_LOG_NODE_PREFIX)
#define HAM_LOG (std::cout << ham::offload::this_node() << ":\t")
#else
#define HAM_LOG std::cout
#endif

/// Keeps its statements only if HAM_DEBUG_ON is defined.
#if defined(HAM_DEBUG_ON)
#define HAM_DEBUG(...) __VA_ARGS__
#else
#define HAM_DEBUG(...) ;
#endif

/// HAM-Offload's limit for a message, for programs that read it. ferry has none.
#if !defined(HAM_MESSAGE_SIZE)
#define HAM_MESSAGE_SIZE 4096
#endif

/// Gives the program's `main` another symbol, and puts one in its place that starts the runtime. To the compiler it is
/// still `main`, so it may end without a `return`.
#if !defined(HAM_EXPLICIT)
#define main(...)                                                                                       \
  main(__VA_ARGS__) __asm__("ham_host_main");                                                           \
  int ham_host_main(__VA_ARGS__) __asm__("ham_host_main");                                              \
  int ham_real_main(int argc, char** argv) __asm__("main");                                             \
  int ham_real_main(int argc, char** argv) { return ham::detail::run_main(argc, argv, ham_host_main); } \
  int main(__VA_ARGS__)
#endif
