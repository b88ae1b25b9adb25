#pragma once

#include "device/cuda/context.hpp"

#include <map>
#include <mutex>
#include <vector>

namespace ferry::detail {

/// A GPU's sparse blocks, made with the driver's calls for virtual memory. Thread-safe.
class cuda_sparse_memory {
 public:
  explicit cuda_sparse_memory(const cuda_context& context);

  [[nodiscard]] bool is_supported() const noexcept { return is_supported_; }

  /// Null if the GPU is full.
  std::byte* allocate(const sparse_layout& layout);
  void free(std::byte* memory) noexcept;

  [[nodiscard]] bool contains(const std::byte* address) const;

  /// Opens all blocks, later ones too, to a GPU that can reach this one. Enabling peer access leaves them out.
  void share_with(CUdevice peer);

 private:
  struct block {
    std::size_t size;
    std::vector<index_interval> mapped{};
  };

  /// Returns false if the GPU is full.
  bool map(CUdeviceptr start, std::size_t size) const;
  void set_access(CUdeviceptr start, const block& pages) const;
  void release(CUdeviceptr start, const block& pages) const noexcept;

  const cuda_context& context_;
  CUmemAllocationProp properties_{};
  bool is_supported_ = false;

  mutable std::mutex mutex_;
  std::map<CUdeviceptr, block> blocks_;
  std::vector<CUmemAccessDesc> users_;  ///< This GPU and its peers.
};

}  // namespace ferry::detail
