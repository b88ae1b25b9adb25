#pragma once

#include "base/scope_exit.hpp"
#include "device/cuda/library.hpp"

#include <memory>

namespace ferry::detail {

inline CUdeviceptr as_device_pointer(const void* address) noexcept { return reinterpret_cast<CUdeviceptr>(address); }

inline std::byte* as_address(CUdeviceptr pointer) noexcept {
  return reinterpret_cast<std::byte*>(pointer);  // NOLINT(performance-no-int-to-ptr)
}

/// A GPU's primary context, which CUDA's runtime and libraries use too. Thread-safe.
///
/// It is never released: the program's own handles may outlive ferry's runtime.
class cuda_context {
 public:
  /// Memory of the driver's, and what frees it.
  using owned_memory = std::unique_ptr<std::byte, std::function<void(std::byte*)>>;

  cuda_context(int ordinal, device_label named);

  /// Throws `ferry::target_lost` for a fault, after which the GPU is of no more use, and else `ferry::error`.
  void check(CUresult code, const char* doing) const {
    if (code != CUDA_SUCCESS) fail(code, doing);
  }

  /// For the answer to a query.
  [[nodiscard]] bool is_ready(CUresult code) const {
    if (code != CUDA_ERROR_NOT_READY) check(code, "run its work");
    return code == CUDA_SUCCESS;
  }

  void push() const noexcept { api.cuCtxPushCurrent(handle); }
  void pop() const noexcept {
    CUcontext popped = nullptr;
    api.cuCtxPopCurrent(&popped);
  }
  /// Makes the context current for a scope, and leaves the thread as it was.
  auto enter() const noexcept {
    push();
    return scope_exit([this] { pop(); });
  }

  /// Host memory that every GPU can address.
  [[nodiscard]] owned_memory allocate_page_locked(std::size_t size) const;
  [[nodiscard]] owned_memory allocate_on_device(std::size_t size) const;

  const cuda_library& api;
  device_label label;
  CUdevice device = 0;
  device_description description;
  CUcontext handle = nullptr;

 private:
  [[noreturn]] void fail(CUresult code, const char* doing) const;
};

}  // namespace ferry::detail
