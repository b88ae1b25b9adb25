#include "machine.hpp"

#include <sys/mman.h>

#include <cstdlib>
#include <cstring>
#include <thread>

bool CUevent_st::has_passed() const { return stream == nullptr || stream->finished >= count; }

namespace simulator {

machine& machine::instance() {
  static auto* const only = new machine;  // Its threads outlive `exit`.
  return *only;
}

machine::machine() : contexts(gpu_count) {
  for (std::size_t i = 0; i < contexts.size(); ++i) contexts[i].ordinal = static_cast<int>(i);
}

std::vector<CUcontext>& current_contexts() {
  thread_local std::vector<CUcontext> stack;
  return stack;
}

CUstream machine::make_stream(CUcontext context, bool is_blocking) {
  CUstream made = &streams_.emplace_back(context, is_blocking);
  context->streams.insert(made);
  std::thread([this, made] { run(made); }).detach();
  return made;
}

void machine::enqueue(CUstream stream, std::function<void()> body) {
  std::vector<CUevent_st> after;
  CUstream legacy = stream->context->legacy;
  for (CUstream other : stream->context->streams) {
    if ((stream == legacy && other->is_blocking) || (other == legacy && stream->is_blocking)) {
      after.push_back(other->end());
    }
  }
  stream->operations.push_back({std::move(after), std::move(body)});
  ++stream->queued;
  stream->changed.notify_one();
}

void machine::run(CUstream stream) {
  current_contexts().push_back(stream->context);
  std::unique_lock lock(mutex);
  while (true) {
    stream->changed.wait(lock, [stream] { return stream->is_destroyed || !stream->operations.empty(); });
    if (stream->operations.empty()) return;
    CUstream_st::operation next = std::move(stream->operations.front());
    stream->operations.pop_front();
    for (const CUevent_st moment : next.after) await(lock, moment);
    if (stream->context->fault == CUDA_SUCCESS) {
      lock.unlock();
      next.body();
      lock.lock();
    }
    ++stream->finished;
    progress_.notify_all();
  }
}

void machine::await(std::unique_lock<std::mutex>& lock, CUevent_st moment) {
  progress_.wait(lock, [moment] { return moment.has_passed(); });
}

void machine::await_all(std::unique_lock<std::mutex>& lock, CUcontext context) {
  std::vector<CUevent_st> ends;
  ends.reserve(context->streams.size());
  for (CUstream each : context->streams) ends.push_back(each->end());
  for (const CUevent_st moment : ends) await(lock, moment);
}

void* machine::allocate(std::size_t size, CUcontext owner) {
  void* const memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) std::abort();
  std::memset(memory, garbage, size);
  if (owner != nullptr) owner->allocated += size;
  allocations.emplace(reinterpret_cast<CUdeviceptr>(memory), allocation{size, owner});
  return memory;
}

void machine::free(void* memory) {
  const auto freed = allocations.extract(reinterpret_cast<CUdeviceptr>(memory));
  if (!freed || freed.mapped().is_mapped) std::abort();
  if (freed.mapped().owner != nullptr) freed.mapped().owner->allocated -= freed.mapped().size;
  munmap(memory, freed.mapped().size);
}

const allocation* machine::find(CUdeviceptr address, std::size_t size) const {
  const auto next = allocations.upper_bound(address);
  if (next == allocations.begin()) return nullptr;
  const auto& [start, found] = *std::prev(next);
  return address + size <= start + found.size ? &found : nullptr;
}

bool machine::is_reserved(CUdeviceptr address, std::size_t size) const {
  const auto next = reservations.upper_bound(address);
  return next != reservations.begin() && address + size <= std::prev(next)->first + std::prev(next)->second;
}

}  // namespace simulator
