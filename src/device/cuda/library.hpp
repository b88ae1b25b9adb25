// NVIDIA's driver is loaded when a program first asks for a GPU. So ferry links nothing of CUDA, and runs without it.
#pragma once

#include "device/driver.hpp"

#include <cuda.h>

// clang-format off
#define FERRY_CUDA_FUNCTIONS(each)                                                                                    \
  each(cuCtxEnablePeerAccess) each(cuCtxPopCurrent) each(cuCtxPushCurrent) each(cuCtxSetCurrent)                      \
  each(cuDeviceCanAccessPeer) each(cuDeviceGet) each(cuDeviceGetAttribute) each(cuDeviceGetCount)                     \
  each(cuDeviceGetName) each(cuDeviceGetUuid) each(cuDevicePrimaryCtxRetain) each(cuDeviceTotalMem)                   \
  each(cuDriverGetVersion) each(cuEventCreate) each(cuEventDestroy) each(cuEventQuery) each(cuEventRecord)            \
  each(cuGetErrorName) each(cuGetErrorString) each(cuInit) each(cuMemAlloc) each(cuMemFree) each(cuMemFreeHost)       \
  each(cuMemGetInfo) each(cuMemHostAlloc) each(cuMemHostGetDevicePointer) each(cuMemcpyAsync) each(cuMemsetD8Async)   \
  each(cuPointerGetAttributes) each(cuStreamCreate) each(cuStreamDestroy) each(cuStreamQuery) each(cuMemcpy2DAsync)   \
  each(cuStreamSynchronize)
// clang-format on

namespace ferry::detail {

/// Each member has its function's name, which <cuda.h> maps to the current version of it.
struct cuda_library {
  // NOLINTBEGIN(bugprone-macro-parentheses)
#define FERRY_DECLARE(name) decltype(&::name) name = nullptr;
  // NOLINTEND(bugprone-macro-parentheses)
  FERRY_CUDA_FUNCTIONS(FERRY_DECLARE)
#undef FERRY_DECLARE

  /// As in "out of memory (CUDA_ERROR_OUT_OF_MEMORY)".
  [[nodiscard]] std::string describe(CUresult code) const;

  /// Throws `ferry::error` if `code` is not success.
  void check(CUresult code, const char* doing) const;

  [[nodiscard]] int attribute(CUdevice device, CUdevice_attribute which) const;
  [[nodiscard]] device_description describe_device(CUdevice device) const;
};

/// Initialised. Throws `ferry::error` if there is no driver, or it does not start.
const cuda_library& load_cuda();

}  // namespace ferry::detail
