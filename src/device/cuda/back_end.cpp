#include "base/text.hpp"
#include "device/accelerator.hpp"
#include "device/back_ends.hpp"

#include <ferry/detail/device/cuda_job.hpp>
#include <ferry/detail/device/running_device.hpp>

#ifdef FERRY_HAS_CUDA
#include "device/cuda/cuda_driver.hpp"
#endif

namespace ferry::detail {

back_end cuda_back_end() noexcept {
  return {
      .kind = device::cuda,
      .name = "cuda",
      .title = "CUDA",
      .copies_between_devices = true,
      .suits_gpu_aware_mpi = true,
      .runs_loops = true,
      .loop_remedy = "Compile its file with nvcc; in CMake, set the file's LANGUAGE property to CUDA",
#ifdef FERRY_HAS_CUDA
      .survey = survey_cuda,
      .open = open_driver<cuda_driver>,
#endif
  };
}

#ifdef FERRY_HAS_CUDA
void run_cuda_job(const cuda_job& job, void* result) {
  accelerator& gpu = accelerator::current_for(device::cuda, "a CUDA kernel");
  static_cast<cuda_driver&>(gpu.driver()).kernel_queue().run(job, result, gpu);
}

void* expose_cuda_stream() {
  accelerator& gpu = accelerator::current_for(device::cuda, "cuda_stream");
  return static_cast<cuda_driver&>(gpu.driver()).kernel_queue().expose_stream();
}
#else  // No thread serves such a target, so `current_for` throws.
void run_cuda_job(const cuda_job& /*job*/, void* /*result*/) {
  accelerator::current_for(device::cuda, "a CUDA kernel");
}
void* expose_cuda_stream() { return &accelerator::current_for(device::cuda, "cuda_stream"); }
#endif

void throw_unfit_for_cuda(cuda_misfit what) {
  const auto refusal = [](const auto&... why) {
    return make_error("a loop cannot run on ", accelerator::current()->name(), ": ", why...);
  };
  switch (what) {
    case cuda_misfit::function:
      throw refusal(
          "its kernel or operator is a function, whose address is the CPU's. Call it from a FERRY_KERNEL lambda");
    case cuda_misfit::container:
      throw refusal(
          "its kernel captures a container, whose elements are in CPU memory. Capture a std::span parameter of the "
          "call");
    case cuda_misfit::standard_complex:
      throw refusal(
          "it uses std::complex, whose arithmetic nvcc leaves out of a kernel. Use cuda::std::complex, from "
          "<cuda/std/complex>");
    default:
      throw refusal("its result is not trivially copyable, or has more than ", cuda_max_result_size,
                    " bytes. Use a plain struct of numbers, or several reductions");
  }
}

}  // namespace ferry::detail
