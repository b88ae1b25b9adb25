#include <ferry/detail/device/running_device.hpp>

#include "base/text.hpp"
#include "device/accelerator.hpp"

#include <ferry/detail/device/cuda_job.hpp>

namespace ferry::detail {
namespace {

std::string explain(cuda_misfit what) {
  switch (what) {
    case cuda_misfit::function:
      return "its kernel or operator is a function, whose address is the CPU's. Call it from a FERRY_KERNEL lambda";
    case cuda_misfit::container:
      return "its kernel captures a container, whose elements are in CPU memory. Capture a std::span parameter of the "
             "call";
    case cuda_misfit::standard_complex:
      return "it uses std::complex, whose arithmetic nvcc leaves out of a kernel. Use cuda::std::complex, from "
             "<cuda/std/complex>";
    default:
      return concat("its result is not trivially copyable, or has more than ", cuda_max_result_size,
                    " bytes. Use a plain struct of numbers, or several reductions");
  }
}

}  // namespace

device running_device() noexcept {
  const accelerator* const served = accelerator::current();
  return served != nullptr ? served->kind() : device::cpu;
}

void throw_not_compiled_for(device kind) {
  const std::string& where = accelerator::current()->name();
  if (kind == device::opencl) {
    throw make_error("parallel_for and parallel_reduce cannot run on ", where,
                     ", which is an OpenCL target. Use a ferry::opencl_kernel there, from <ferry/opencl.hpp>, or keep "
                     "a task off it with ferry::on_cpu");
  }
  throw make_error("a kernel was not compiled for CUDA, and so cannot run on ", where,
                   ". Compile its file with nvcc; in CMake, set the file's LANGUAGE property to CUDA");
}

void throw_unfit_for_cuda(cuda_misfit what) {
  throw make_error("a loop cannot run on ", accelerator::current()->name(), ": ", explain(what));
}

}  // namespace ferry::detail
