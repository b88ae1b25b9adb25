#pragma once

#include "base/text.hpp"
#include "device/cuda/failure_records.hpp"
#include "device/cuda/launcher.hpp"
#include "device/cuda/sparse_memory.hpp"

#include <array>
#include <map>
#include <mutex>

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

  [[nodiscard]] bool has_sparse_memory() const noexcept override { return sparse_.is_supported(); }

  std::byte* allocate_sparse(const sparse_layout& layout) override {
    launcher_.stop_resident();
    return sparse_.allocate(layout);
  }

  void free_sparse(std::byte* memory, const sparse_layout& /*layout*/) noexcept override {
    launcher_.stop_resident();
    sparse_.free(memory);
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

  std::unique_ptr<kernel_recording> record(const std::function<void()>& launch_all) override {
    return launcher_.record(launch_all);
  }

  void make_current() override { context_.check(context_.api.cuCtxSetCurrent(context_.handle), "become current"); }
  void push_current() noexcept override { context_.push(); }
  void pop_current() noexcept override { context_.pop(); }

  /// Where the GPUs cannot reach each other, the driver takes the copy through host memory by itself. But a sparse
  /// block is closed to the other GPU then, so the driver must be told whose it is.
  void copy_from(device_driver& peer, device_queue& queue, const strided_bytes& to,
                 const strided_bytes& from) override {
    auto& source = static_cast<cuda_driver&>(peer);
    if (!connect_to(source) && (sparse_.contains(to.data) || source.sparse_.contains(from.data))) {
      return static_cast<stream_queue&>(queue).copy_rows_from(source.context_, to, from);
    }
    queue.copy_rows(to, from);
  }

  [[nodiscard]] duration eager_time() const noexcept override { return cuda_eager_time; }

 private:
  /// Returns whether each can reach the other's memory.
  bool connect_to(cuda_driver& peer) {
    const std::lock_guard lock(mutex_);
    const auto [known, is_new] = is_connected_.try_emplace(peer.context_.device, false);
    if (is_new) known->second = enable_access_to(peer) && peer.enable_access_to(*this);
    return known->second;
  }

  bool enable_access_to(cuda_driver& peer) const {
    int is_possible = 0;
    context_.api.cuDeviceCanAccessPeer(&is_possible, context_.device, peer.context_.device);
    if (is_possible == 0) return false;
    const auto current = context_.enter();
    const CUresult code = context_.api.cuCtxEnablePeerAccess(peer.context_.handle, 0);
    if (code != CUDA_SUCCESS && code != CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED) return false;
    peer.sparse_.share_with(context_.device);
    return true;
  }

  cuda_context context_;
  std::mutex mutex_;
  std::vector<cuda_context::owned_memory> page_locked_;
  std::map<CUdevice, bool> is_connected_;  ///< For the peers that have been tried.
  cuda_sparse_memory sparse_{context_};
  failure_records failure_records_{context_};
  cuda_launcher launcher_;
};

}  // namespace ferry::detail
