#include "base/text.hpp"
#include "device/accelerator.hpp"
#include "device/back_ends.hpp"

#include <ferry/detail/device/opencl_call.hpp>

#ifdef FERRY_HAS_OPENCL
#include "device/opencl/opencl_driver.hpp"
#endif

namespace ferry::detail {

back_end opencl_back_end() noexcept {
  return {
      .kind = device::opencl,
      .name = "opencl",
      .title = "OpenCL",
      .loop_remedy =
          "Use a ferry::opencl_kernel there, from <ferry/opencl.hpp>, or keep a task off it with ferry::on_cpu",
#ifdef FERRY_HAS_OPENCL
      .survey = [](const options& /*of_host*/) { return list_opencl_devices().survey; },
      .open = open_driver<opencl_driver>,
#endif
  };
}

#ifdef FERRY_HAS_OPENCL
namespace {

opencl_driver& current_opencl(const char* feature) {
  return static_cast<opencl_driver&>(accelerator::current_for(device::opencl, feature).driver());
}

}  // namespace

opencl_handles expose_opencl_handles() { return current_opencl("an OpenCL handle").expose(); }

void* build_opencl_kernel(const opencl_source& source) {
  return current_opencl("an opencl_kernel").find_kernel(source).handle();
}

void launch_opencl_kernel(const opencl_source& source, std::span<const std::size_t> offsets,
                          std::span<const std::size_t> extents, std::span<const opencl_argument> arguments) {
  opencl_driver& driver = current_opencl("an opencl_kernel");
  const built_kernel& kernel = driver.find_kernel(source);
  kernel.set_arguments(arguments);
  for (std::size_t place = 0; place < arguments.size(); ++place) {
    const opencl_argument& each = arguments[place];
    const bytes_view bytes(static_cast<const std::byte*>(each.data), each.size);
    if (!each.is_memory || bytes.empty() || accelerator::current()->holds(bytes)) continue;
    throw make_error(kernel.describe_argument(place),
                     " is a span of memory that is not the device's. Pass a std::span parameter of the call");
  }
  driver.kernel_queue().launch(kernel.handle(), offsets, extents);
}
#else  // No thread serves such a target, so `current_for` throws.
opencl_handles expose_opencl_handles() {
  accelerator::current_for(device::opencl, "an OpenCL handle");
  return {};
}

void* build_opencl_kernel(const opencl_source& /*source*/) {
  return &accelerator::current_for(device::opencl, "an opencl_kernel");
}

void launch_opencl_kernel(const opencl_source& source, std::span<const std::size_t> /*offsets*/,
                          std::span<const std::size_t> /*extents*/, std::span<const opencl_argument> /*arguments*/) {
  build_opencl_kernel(source);
}
#endif

}  // namespace ferry::detail
