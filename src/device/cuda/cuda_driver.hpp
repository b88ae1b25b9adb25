#pragma once

#include "base/text.hpp"
#include "device/cuda/failure_records.hpp"
#include "device/cuda/launcher.hpp"

#include <array>
#include <mutex>
#include <set>

namespace ferry::detail {

class cuda_driver final : public device_driver {
 public:
  cuda_driver(int ordinal, device_label label) : context_(ordinal, std::move(label)), launcher_(context_, ordinal) {}

  std::byte* allocate(std::size_t size) override {
    launcher_.stop_resident();
    const auto current = context_.enter();
    CUdeviceptr memory = 0;
    const CUresult code = context_.api.cuMemAlloc(&memory, size);
    if (code == CUDA_ERROR_OUT_OF_MEMORY) return nullptr;
    context_.check(code, "allocate");
    return as_address(memory);
  }

  void free(std::byte* memory, std::size_t /*size*/) noexcept override {
    launcher_.stop_resident();
    const auto current = context_.enter();
    context_.api.cuMemFree(as_device_pointer(memory));
  }

  [[nodiscard]] std::size_t total_memory() const noexcept override { return context_.description.memory; }

  std::string describe_room() override {
    const auto current = context_.enter();
    std::size_t available = 0;
    std::size_t total = 0;
    context_.check(context_.api.cuMemGetInfo(&available, &total), "report its memory");
    return concat("has ", describe_bytes(available), " free of ", describe_bytes(total));
  }

  std::byte* allocate_page_locked(std::size_t size) override {
    launcher_.stop_resident();
    cuda_context::owned_memory memory = context_.allocate_page_locked(size);
    const std::lock_guard lock(mutex_);
    return page_locked_.emplace_back(std::move(memory)).get();
  }

  /// The CPU can address managed memory, so that counts as pageable.
  memory_kind classify(const std::byte* address) override {
    const auto current = context_.enter();
    unsigned type = 0;
    unsigned is_managed = 0;
    std::array wanted{CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED};
    std::array<void*, 2> answers{&type, &is_managed};
    const CUresult code =
        context_.api.cuPointerGetAttributes(wanted.size(), wanted.data(), answers.data(), as_device_pointer(address));
    if (code != CUDA_SUCCESS || is_managed != 0) return memory_kind::pageable;
    if (type == CU_MEMORYTYPE_HOST) return memory_kind::page_locked;
    return type == CU_MEMORYTYPE_DEVICE ? memory_kind::on_device : memory_kind::pageable;
  }

  std::unique_ptr<device_queue> make_queue() override {
    return std::make_unique<stream_queue>(context_, CU_STREAM_NON_BLOCKING);
  }

  cuda_launcher& kernel_queue() noexcept override { return launcher_; }

  std::shared_ptr<kernel_errors> make_kernel_errors() override {
    return std::make_shared<cuda_kernel_errors>(failure_records_);
  }

  void make_current() override { context_.check(context_.api.cuCtxSetCurrent(context_.handle), "become current"); }
  void push_current() noexcept override { context_.push(); }
  void pop_current() noexcept override { context_.pop(); }

  /// Where the GPUs cannot reach each other, the driver takes the copy through host memory by itself.
  void connect_to(device_driver& peer) override {
    const cuda_context& other = static_cast<cuda_driver&>(peer).context_;
    const std::lock_guard lock(mutex_);
    if (!tried_peers_.insert(other.device).second) return;
    enable_access(context_, other);
    enable_access(other, context_);
  }

  [[nodiscard]] duration eager_time() const noexcept override { return cuda_eager_time; }

 private:
  static void enable_access(const cuda_context& from, const cuda_context& to) {
    int is_possible = 0;
    from.api.cuDeviceCanAccessPeer(&is_possible, from.device, to.device);
    const auto current = from.enter();
    if (is_possible != 0) from.api.cuCtxEnablePeerAccess(to.handle, 0);
  }

  cuda_context context_;
  std::mutex mutex_;
  std::vector<cuda_context::owned_memory> page_locked_;
  std::set<CUdevice> tried_peers_;
  failure_records failure_records_{context_};
  cuda_launcher launcher_;
};

}  // namespace ferry::detail
