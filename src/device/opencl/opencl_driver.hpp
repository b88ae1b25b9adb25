#pragma once

#include "base/bits.hpp"
#include "base/text.hpp"
#include "device/opencl/command_queue.hpp"
#include "device/opencl/kernel_cache.hpp"

#include <mutex>

namespace ferry::detail {

/// Its memory is coarse-grained shared virtual memory: it has addresses, so that spans and slices work, but the host
/// does not touch it.
class opencl_driver final : public device_driver {
 public:
  opencl_driver(int ordinal, device_label label)
      : label_(std::move(label)),
        device_(find_device(ordinal)),
        total_(device_value<cl_ulong>(device_, CL_DEVICE_GLOBAL_MEM_SIZE)),
        largest_(device_value<cl_ulong>(device_, CL_DEVICE_MAX_MEM_ALLOC_SIZE)),
        context_(make_context()),
        kernel_queue_(context_.get(), device_, label_),
        mapping_queue_(context_.get(), device_, label_),
        kernels_(context_.get(), device_, label_.name) {}

  ~opencl_driver() override {
    for (const mapped_buffer& each : page_locked_) {
      api_.clEnqueueUnmapMemObject(mapping_queue_.handle(), each.buffer.get(), each.address, 0, nullptr, nullptr);
    }
    api_.clFinish(mapping_queue_.handle());
  }

  /// Drivers promise memory that they do not have, and fail later. So this keeps count.
  std::byte* allocate(std::size_t size) override {
    const std::lock_guard lock(mutex_);
    if (size > largest_ || size > total_ - allocated_) return nullptr;
    void* const memory = api_.clSVMAlloc(context_.get(), CL_MEM_READ_WRITE, size, alignment);
    if (memory != nullptr) allocated_ += size;
    return static_cast<std::byte*>(memory);
  }

  void free(std::byte* memory, std::size_t size) noexcept override {
    const std::lock_guard lock(mutex_);
    api_.clSVMFree(context_.get(), memory);
    allocated_ -= size;
  }

  [[nodiscard]] std::size_t total_memory() const noexcept override { return total_; }

  std::string describe_room() override {
    const std::lock_guard lock(mutex_);
    return concat("has at most ", describe_bytes(total_ - allocated_), " free of ", describe_bytes(total_),
                  ", and allows ", describe_bytes(largest_), " in one buffer");
  }

  std::byte* allocate_page_locked(std::size_t size) override {
    constexpr const char* doing = "allocate page-locked memory";
    const std::lock_guard lock(mutex_);
    cl_int code = CL_SUCCESS;
    opencl_owner<cl_mem> buffer(
        api_.clCreateBuffer(context_.get(), CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, size, nullptr, &code),
        api_.clReleaseMemObject);
    check_opencl(code, label_.name, doing);
    void* const address = api_.clEnqueueMapBuffer(mapping_queue_.handle(), buffer.get(), CL_TRUE,
                                                  CL_MAP_READ | CL_MAP_WRITE, 0, size, 0, nullptr, nullptr, &code);
    check_opencl(code, label_.name, doing);
    page_locked_.push_back({std::move(buffer), address});
    return static_cast<std::byte*>(address);
  }

  /// OpenCL has no such query.
  memory_kind classify(const std::byte* /*address*/) override { return memory_kind::pageable; }

  std::unique_ptr<device_queue> make_queue() override {
    return std::make_unique<command_queue>(context_.get(), device_, label_);
  }

  command_queue& kernel_queue() noexcept override { return kernel_queue_; }

  /// The device may be the CPU, and need the core.
  [[nodiscard]] duration eager_time() const noexcept override { return 0ns; }

  opencl_handles expose() noexcept { return {device_, context_.get(), kernel_queue_.expose()}; }
  const built_kernel& find_kernel(const opencl_source& source) { return kernels_.find(source); }

 private:
  struct mapped_buffer {
    opencl_owner<cl_mem> buffer;
    void* address;
  };

  [[nodiscard]] cl_device_id find_device(int ordinal) const {
    const std::vector<cl_device_id>& devices = list_opencl_devices().handles;
    if (index(ordinal) >= devices.size()) throw make_error(label_.name, " does not exist");
    return devices[index(ordinal)];
  }

  [[nodiscard]] opencl_owner<cl_context> make_context() const {
    cl_int code = CL_SUCCESS;
    cl_context context = api_.clCreateContext(nullptr, 1, &device_, nullptr, nullptr, &code);
    check_opencl(code, label_.name, "open");
    return {context, api_.clReleaseContext};
  }

  const opencl_library& api_ = load_opencl();
  device_label label_;
  cl_device_id device_;
  std::size_t total_;
  std::size_t largest_;
  opencl_owner<cl_context> context_;
  command_queue kernel_queue_;
  command_queue mapping_queue_;
  kernel_cache kernels_;
  std::mutex mutex_;
  std::size_t allocated_ = 0;
  std::vector<mapped_buffer> page_locked_;
};

}  // namespace ferry::detail
