#pragma once

#include "device/driver.hpp"
#include "device/driver_library.hpp"

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>

#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

// clang-format off
#define FERRY_OPENCL_FUNCTIONS(each)                                                                                  \
  each(clBuildProgram) each(clCreateBuffer) each(clCreateCommandQueueWithProperties) each(clCreateContext)            \
  each(clCreateKernel) each(clCreateProgramWithSource) each(clEnqueueMapBuffer) each(clEnqueueMarkerWithWaitList)     \
  each(clEnqueueNDRangeKernel) each(clEnqueueSVMMemFill) each(clEnqueueSVMMemcpy) each(clEnqueueUnmapMemObject)       \
  each(clFinish) each(clFlush) each(clGetDeviceIDs) each(clGetDeviceInfo) each(clGetEventInfo)                        \
  each(clGetKernelArgInfo) each(clGetKernelInfo) each(clGetPlatformIDs) each(clGetProgramBuildInfo)                   \
  each(clGetProgramInfo) each(clReleaseCommandQueue) each(clReleaseContext) each(clReleaseEvent)                      \
  each(clReleaseKernel) each(clReleaseMemObject) each(clReleaseProgram) each(clSVMAlloc) each(clSVMFree)              \
  each(clSetKernelArg) each(clSetKernelArgSVMPointer)
// clang-format on

namespace ferry::detail {

struct opencl_library : driver_library {
  opencl_library() : driver_library("libOpenCL.so.1", "OpenCL loader", "OpenCL 2.0") {}

  FERRY_OPENCL_FUNCTIONS(FERRY_DRIVER_FUNCTION)
};

/// Throws `ferry::error` if there is no loader, or one from before OpenCL 2.0.
const opencl_library& load_opencl();

/// The devices of every OpenCL platform that have shared virtual memory.
struct opencl_device_list {
  std::vector<cl_device_id> handles;  ///< By ordinal.
  device_survey survey;
};

/// Made once. Throws `ferry::error` if there is no loader.
const opencl_device_list& list_opencl_devices();

std::string describe_opencl_error(cl_int code);

/// Throws `ferry::error`, as in "target 3 failed to copy: ...", if `code` is not success.
void check_opencl(cl_int code, std::string_view who, std::string_view doing);

/// A handle, with the function that releases it.
template <class Handle>
using opencl_owner = std::unique_ptr<std::remove_pointer_t<Handle>, cl_int (*)(Handle)>;

/// The answer of a `clGet...Info` function to these first arguments; zero if it has none.
template <class Value, class Query, class... Subjects>
Value opencl_info(Query query, Subjects... subjects) {
  Value value{};
  return query(subjects..., sizeof value, &value, nullptr) == CL_SUCCESS ? value : Value{};
}

template <class Value>
Value device_value(cl_device_id device, cl_device_info what) {
  return opencl_info<Value>(load_opencl().clGetDeviceInfo, device, what);
}

/// The same as `opencl_info`, for text.
template <class Query, class... Subjects>
std::string opencl_text(Query query, Subjects... subjects) {
  std::size_t size = 0;
  if (query(subjects..., 0, nullptr, &size) != CL_SUCCESS) return {};
  std::string text(size, '\0');
  if (query(subjects..., size, text.data(), nullptr) != CL_SUCCESS) return {};
  while (!text.empty() && (text.back() == '\0' || text.back() == '\n' || text.back() == ' ')) text.pop_back();
  return text;
}

}  // namespace ferry::detail
