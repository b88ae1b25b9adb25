#include "device/cuda/sparse_memory.hpp"

#include "base/scope_exit.hpp"
#include "device/back_ends.hpp"

#include <algorithm>
#include <iterator>

namespace ferry::detail {
namespace {

std::size_t cuda_page_size() noexcept { return back_end_of(device::cuda).page_size; }

CUmemAccessDesc full_access_for(CUdevice gpu) noexcept {
  CUmemAccessDesc access{};
  access.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  access.location.id = gpu;
  access.flags = CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
  return access;
}

}  // namespace

cuda_sparse_memory::cuda_sparse_memory(const cuda_context& context)
    : context_(context), users_{full_access_for(context.device)} {
  const auto has = [&](CUdevice_attribute feature) {
    int value = 0;
    return context.api.cuDeviceGetAttribute(&value, feature, context.device) == CUDA_SUCCESS && value != 0;
  };
  if (!has(CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED)) return;
  properties_.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties_.location = users_.front().location;
  // For a CUDA-aware MPI.
  properties_.allocFlags.gpuDirectRDMACapable =
      has(CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_WITH_CUDA_VMM_SUPPORTED) ? 1 : 0;

  const auto current = context.enter();
  std::size_t granularity = 0;
  const CUresult code =
      context.api.cuMemGetAllocationGranularity(&granularity, &properties_, CU_MEM_ALLOC_GRANULARITY_MINIMUM);
  is_supported_ = code == CUDA_SUCCESS && granularity != 0 && cuda_page_size() % granularity == 0;
}

std::byte* cuda_sparse_memory::allocate(const sparse_layout& layout) {
  const auto current = context_.enter();
  CUdeviceptr start = 0;
  const CUresult code = context_.api.cuMemAddressReserve(&start, layout.size, cuda_page_size(), 0, 0);
  if (code == CUDA_ERROR_OUT_OF_MEMORY) return nullptr;
  context_.check(code, "reserve addresses");

  block pages{layout.size};
  bool is_complete = false;
  const scope_exit undone_on_failure([&] {
    if (!is_complete) release(start, pages);
  });
  for (const index_interval& range : layout.backed) {
    if (!map(start + range.begin, range.size())) return nullptr;
    pages.mapped.push_back(range);
  }
  const std::lock_guard lock(mutex_);
  set_access(start, pages);
  blocks_.emplace(start, pages);
  is_complete = true;
  return as_address(start);
}

bool cuda_sparse_memory::map(CUdeviceptr start, std::size_t size) const {
  CUmemGenericAllocationHandle memory = 0;
  CUresult code = context_.api.cuMemCreate(&memory, size, &properties_, 0);
  if (code == CUDA_SUCCESS) {
    code = context_.api.cuMemMap(start, size, 0, memory, 0);
    context_.api.cuMemRelease(memory);  // It now lasts until it is unmapped.
  }
  if (code == CUDA_ERROR_OUT_OF_MEMORY) return false;
  context_.check(code, "allocate");
  return true;
}

void cuda_sparse_memory::set_access(CUdeviceptr start, const block& pages) const {
  for (const index_interval& range : pages.mapped) {
    context_.check(context_.api.cuMemSetAccess(start + range.begin, range.size(), users_.data(), users_.size()),
                   "give access to its memory");
  }
}

void cuda_sparse_memory::free(std::byte* memory) noexcept {
  std::unique_lock lock(mutex_);
  const auto freed = blocks_.extract(as_device_pointer(memory));
  lock.unlock();  // The driver may wait for the device.
  const auto current = context_.enter();
  release(freed.key(), freed.mapped());
}

void cuda_sparse_memory::release(CUdeviceptr start, const block& pages) const noexcept {
  for (const index_interval& range : pages.mapped) context_.api.cuMemUnmap(start + range.begin, range.size());
  context_.api.cuMemAddressFree(start, pages.size);
}

bool cuda_sparse_memory::contains(const std::byte* address) const {
  const std::lock_guard lock(mutex_);
  const auto next = blocks_.upper_bound(as_device_pointer(address));
  if (next == blocks_.begin()) return false;
  const auto& [start, pages] = *std::prev(next);
  return as_device_pointer(address) - start < pages.size;
}

void cuda_sparse_memory::share_with(CUdevice peer) {
  const std::lock_guard lock(mutex_);
  if (std::ranges::any_of(users_, [peer](const CUmemAccessDesc& each) { return each.location.id == peer; })) return;
  users_.push_back(full_access_for(peer));
  const auto current = context_.enter();
  for (const auto& [start, pages] : blocks_) set_access(start, pages);
}

}  // namespace ferry::detail
