// The simulated driver's calls for virtual memory. Of what <cuda.h> allows, it takes only one mapping for each handle,
// and access that is set for one whole mapping. A kernel that touches a page with no memory crashes the process.
#include "machine.hpp"

#include <sys/mman.h>

#include <cstdlib>
#include <cstring>
#include <span>

namespace simulator {
namespace {

constexpr std::size_t granularity = std::size_t{1} << 20U;

struct physical_memory {
  std::size_t size;
  CUcontext owner;
  bool is_mapped = false;  ///< The mapping then keeps it.
};

physical_memory& memory_of(CUmemGenericAllocationHandle handle) {
  return *static_cast<physical_memory*>(host_view(handle));
}

/// Null unless exactly these bytes have been mapped.
allocation* find_mapping(machine& gpus, CUdeviceptr start, std::size_t size) {
  const auto found = gpus.allocations.find(start);
  const bool fits = found != gpus.allocations.end() && found->second.is_mapped && found->second.size == size;
  return fits ? &found->second : nullptr;
}

bool has_mappings(const machine& gpus, CUdeviceptr start, std::size_t size) {
  return gpus.find(start, 1) != nullptr ||
         gpus.allocations.lower_bound(start) != gpus.allocations.lower_bound(start + size);
}

}  // namespace
}  // namespace simulator

using namespace simulator;

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)

CUresult cuMemGetAllocationGranularity(std::size_t* size, const CUmemAllocationProp* /*properties*/,
                                       CUmemAllocationGranularity_flags /*option*/) {
  *size = granularity;
  return CUDA_SUCCESS;
}

CUresult cuMemAddressReserve(CUdeviceptr* start, std::size_t size, std::size_t alignment, CUdeviceptr /*hint*/,
                             unsigned long long flags) {
  if (size == 0 || size % granularity != 0 || alignment == 0 || flags != 0) return CUDA_ERROR_INVALID_VALUE;
  void* const padded = mmap(nullptr, size + alignment, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (padded == MAP_FAILED) return CUDA_ERROR_OUT_OF_MEMORY;
  const std::size_t padding = (0 - reinterpret_cast<CUdeviceptr>(padded)) % alignment;
  *start = reinterpret_cast<CUdeviceptr>(padded) + padding;
  if (padding != 0) munmap(padded, padding);
  munmap(host_view(*start + size), alignment - padding);

  machine& gpus = machine::instance();
  const std::lock_guard lock(gpus.mutex);
  gpus.reservations.emplace(*start, size);
  return CUDA_SUCCESS;
}

/// ferry cannot act on a failure of this or of `cuMemUnmap`, so those abort.
CUresult cuMemAddressFree(CUdeviceptr start, std::size_t size) {
  machine& gpus = machine::instance();
  const std::lock_guard lock(gpus.mutex);
  const auto freed = gpus.reservations.extract(start);
  if (!freed || freed.mapped() != size || has_mappings(gpus, start, size)) std::abort();
  munmap(host_view(start), size);
  return CUDA_SUCCESS;
}

CUresult cuMemCreate(CUmemGenericAllocationHandle* handle, std::size_t size, const CUmemAllocationProp* properties,
                     unsigned long long flags) {
  const bool is_on_device =
      properties->type == CU_MEM_ALLOCATION_TYPE_PINNED && properties->location.type == CU_MEM_LOCATION_TYPE_DEVICE;
  if (!is_on_device || size == 0 || size % granularity != 0 || flags != 0) return CUDA_ERROR_INVALID_VALUE;
  machine& gpus = machine::instance();
  const std::lock_guard lock(gpus.mutex);
  CUctx_st& owner = gpus.contexts.at(static_cast<std::size_t>(properties->location.id));
  if (size > gpu_memory - owner.allocated) return CUDA_ERROR_OUT_OF_MEMORY;
  owner.allocated += size;
  *handle = reinterpret_cast<CUmemGenericAllocationHandle>(new physical_memory{size, &owner});
  return CUDA_SUCCESS;
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle) {
  const std::lock_guard lock(machine::instance().mutex);
  const physical_memory& memory = memory_of(handle);
  if (!memory.is_mapped) memory.owner->allocated -= memory.size;
  delete &memory;
  return CUDA_SUCCESS;
}

CUresult cuMemMap(CUdeviceptr start, std::size_t size, std::size_t offset, CUmemGenericAllocationHandle handle,
                  unsigned long long flags) {
  machine& gpus = machine::instance();
  const std::lock_guard lock(gpus.mutex);
  physical_memory& memory = memory_of(handle);
  const bool is_free = start % granularity == 0 && gpus.is_reserved(start, size) && !has_mappings(gpus, start, size);
  if (!is_free || memory.is_mapped || size != memory.size || offset != 0 || flags != 0) return CUDA_ERROR_INVALID_VALUE;
  memory.is_mapped = true;
  gpus.allocations.emplace(start, allocation{size, memory.owner, true});
  return CUDA_SUCCESS;
}

CUresult cuMemSetAccess(CUdeviceptr start, std::size_t size, const CUmemAccessDesc* wanted, std::size_t count) {
  machine& gpus = machine::instance();
  const std::lock_guard lock(gpus.mutex);
  allocation* const mapping = find_mapping(gpus, start, size);
  if (mapping == nullptr) return CUDA_ERROR_INVALID_VALUE;
  if (mapping->users.empty()) {
    mprotect(host_view(start), size, PROT_READ | PROT_WRITE);
    std::memset(host_view(start), garbage, size);
  }
  for (const CUmemAccessDesc& each : std::span(wanted, count)) {
    int is_peer = 0;
    cuDeviceCanAccessPeer(&is_peer, each.location.id, mapping->owner->ordinal);
    if (each.location.id != mapping->owner->ordinal && is_peer == 0) return CUDA_ERROR_INVALID_DEVICE;
    if (each.flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE) mapping->users.insert(each.location.id);
  }
  return CUDA_SUCCESS;
}

CUresult cuMemUnmap(CUdeviceptr start, std::size_t size) {
  machine& gpus = machine::instance();
  const std::lock_guard lock(gpus.mutex);
  const allocation* const mapping = find_mapping(gpus, start, size);
  if (mapping == nullptr) std::abort();
  mapping->owner->allocated -= size;
  gpus.allocations.erase(start);
  madvise(host_view(start), size, MADV_DONTNEED);
  mprotect(host_view(start), size, PROT_NONE);
  return CUDA_SUCCESS;
}

// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
