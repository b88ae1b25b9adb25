// Names the inline namespace of what starts kernels. It keeps the linker from taking one compiler's instance of a loop
// for the other's.
#pragma once

#if defined(__CUDACC__)
#define FERRY_DETAIL_COMPILED_FOR cpu_and_cuda
#else
#define FERRY_DETAIL_COMPILED_FOR cpu_only
#endif
