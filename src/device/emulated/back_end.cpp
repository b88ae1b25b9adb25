#include "base/machine.hpp"
#include "device/accelerator.hpp"
#include "device/back_ends.hpp"
#include "device/emulated/emulated_driver.hpp"

#include <ferry/detail/device/emulated_launch.hpp>

namespace ferry::detail {
namespace {

emulated_driver& current_emulated() {
  return static_cast<emulated_driver&>(accelerator::current_for(device::emulated, "an emulated kernel").driver());
}

}  // namespace

back_end emulated_back_end() noexcept {
  return {
      .kind = device::emulated,
      .name = "emulated",
      .title = "an emulated GPU",
      .copies_between_devices = true,
      .runs_loops = true,
      .page_size = system_page_size(),
      .survey = survey_emulated,
      .open = open_driver<emulated_driver>,
  };
}

void queue_emulated_job(const emulated_job& job) { current_emulated().kernel_queue().launch(job); }

void* emulated_result_memory(std::size_t size) { return current_emulated().result_memory(size); }

void read_emulated_result(void* to, std::size_t size) {
  emulated_driver& driver = current_emulated();
  accelerator::current()->wait_for_kernels();
  driver.kernel_queue().copy(static_cast<std::byte*>(to), driver.result_memory(size), size);
}

}  // namespace ferry::detail
