#include "device/accelerator.hpp"
#include "device/back_ends.hpp"

#include <ferry/detail/device/cuda_job.hpp>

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
      .page_size = std::size_t{2} << 20U,
#ifdef FERRY_HAS_CUDA
      .survey = [](const options& /*of_host*/) { return survey_cuda(); },
      .open = open_driver<cuda_driver>,
#endif
  };
}

#ifdef FERRY_HAS_CUDA
cuda_failure_route next_cuda_failure_route(const kernel_site& site) {
  accelerator& gpu = accelerator::current_for(device::cuda, "a CUDA kernel");
  return static_cast<cuda_kernel_errors&>(*gpu.errors_of_call()).route_for(site);
}

void run_cuda_job(const cuda_job& job, void* result) {
  accelerator& gpu = accelerator::current_for(device::cuda, "a CUDA kernel");
  static_cast<cuda_driver&>(gpu.driver()).kernel_queue().run(job, result, gpu);
  if (job.result_size == 0) return;
  if (const std::exception_ptr error = gpu.errors_of_call()->take()) std::rethrow_exception(error);
}

void* expose_cuda_stream() {
  accelerator& gpu = accelerator::current_for(device::cuda, "cuda_stream");
  return static_cast<cuda_driver&>(gpu.driver()).kernel_queue().expose_stream();
}
#else  // No thread serves such a target, so `current_for` throws.
cuda_failure_route next_cuda_failure_route(const kernel_site& /*site*/) {
  accelerator::current_for(device::cuda, "a CUDA kernel");
  return {};
}

void run_cuda_job(const cuda_job& /*job*/, void* /*result*/) {
  accelerator::current_for(device::cuda, "a CUDA kernel");
}
void* expose_cuda_stream() { return &accelerator::current_for(device::cuda, "cuda_stream"); }
#endif

}  // namespace ferry::detail
