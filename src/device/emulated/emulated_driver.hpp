// A GPU that is emulated on the CPU, and keeps the rules of a real one.
#pragma once

#include "device/driver.hpp"
#include "device/emulated/faults.hpp"
#include "device/emulated/kernel_threads.hpp"

#include <ferry/options.hpp>

#include <deque>
#include <list>
#include <variant>

namespace ferry::detail {

device_survey survey_emulated(const options& settings);

/// Its copies are done when they return.
class emulated_queue : public device_queue {
 public:
  explicit emulated_queue(guarded_memory& memory) : memory_(memory) {}

  void copy(std::byte* to, const std::byte* from, std::size_t size) override;
  void zero(std::span<std::byte> memory) override;
  mark_number mark() override { return 0; }
  mark_number reached() override { return 0; }

 protected:
  guarded_memory& memory_;
};

/// Kernels run as late as they can: when their call ends, or waits for them. Its thread waits meanwhile, so the memory
/// is closed whenever the call's function runs.
class emulated_kernel_queue final : public emulated_queue {
 public:
  emulated_kernel_queue(guarded_memory& memory, int ordinal, std::string device_name)
      : emulated_queue(memory), ordinal_(ordinal), device_name_(std::move(device_name)) {}

  void launch(const emulated_job& job);
  void mark_uninitialised(std::span<std::byte> memory) override;
  mark_number mark() override;
  std::unique_ptr<kernel_recording> record(const std::function<void()>& launch_all);

  /// Makes an error of any touch outside a kernel since the last.
  void report_intrusion();

 private:
  struct queued_kernel {
    emulated_job job;
    std::shared_ptr<const void> work;
    std::shared_ptr<kernel_errors> errors;
  };
  using queued_work = std::variant<queued_kernel, std::span<std::byte>>;
  class recording;

  void add(queued_work work);
  void run(const queued_kernel& kernel) noexcept;

  int ordinal_;
  std::string device_name_;
  fault_watch watch_{memory_};
  kernel_threads threads_{memory_};
  std::deque<queued_work> queued_;
  std::vector<queued_kernel>* recorded_ = nullptr;  ///< Takes the kernels while it records.
  std::uint64_t kernels_run_ = 0;
};

class emulated_driver final : public device_driver {
 public:
  emulated_driver(int ordinal, device_label label);

  std::byte* allocate(std::size_t size) override;
  void free(std::byte* memory, std::size_t size) noexcept override;
  [[nodiscard]] bool has_sparse_memory() const noexcept override { return true; }
  std::byte* allocate_sparse(const sparse_layout& layout) override;
  void free_sparse(std::byte* memory, const sparse_layout& layout) noexcept override { free(memory, layout.size); }
  [[nodiscard]] std::size_t total_memory() const noexcept override { return memory_.capacity(); }
  std::string describe_room() override;
  std::byte* allocate_page_locked(std::size_t size) override;
  memory_kind classify(const std::byte* address) override;

  std::unique_ptr<device_queue> make_queue() override { return std::make_unique<emulated_queue>(memory_); }
  emulated_kernel_queue& kernel_queue() noexcept override { return kernels_; }
  std::shared_ptr<kernel_errors> make_kernel_errors() override;
  std::unique_ptr<kernel_recording> record(const std::function<void()>& launch_all) override {
    return kernels_.record(launch_all);
  }
  void make_current() override;
  [[nodiscard]] duration eager_time() const noexcept override { return 0ns; }

  /// For the leaves of a reduction. Small results have their own, since a check costs what the memory is large.
  [[nodiscard]] std::byte* result_memory(std::size_t size) const noexcept {
    return size <= small_result ? small_results_ : large_results_;
  }

 private:
  static constexpr std::size_t small_result = 16;

  guarded_memory memory_;
  emulated_kernel_queue kernels_;
  std::byte* small_results_;
  std::byte* large_results_;
  std::list<std::vector<std::byte>> page_locked_;  ///< Under the lock of the memory.
};

}  // namespace ferry::detail
