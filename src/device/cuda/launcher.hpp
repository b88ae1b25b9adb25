#pragma once

#include "device/cuda/kernel_timer.hpp"
#include "device/cuda/mailbox.hpp"
#include "device/cuda/stream_queue.hpp"

namespace ferry::detail {

class accelerator;

/// How long a thread keeps its core while it waits for a GPU. After that, napping adds little.
inline constexpr duration cuda_eager_time = 4ms;

/// The queue of a CUDA target's calls. Only their thread uses it, except for `reached` and where noted.
///
/// Loops go on the main stream, which also waits for the user's work on CUDA's default stream. While both are idle, a
/// small loop can take a short cut: it runs on a side stream and answers through the mailbox, so that neither needs an
/// event. If it repeats, a resident kernel takes it over, and it needs no launch either.
class cuda_launcher final : public device_queue {
 public:
  cuda_launcher(const cuda_context& context, int ordinal);
  ~cuda_launcher() override { stop_resident(); }

  void copy(std::byte* to, const std::byte* from, std::size_t size) override;
  void zero(std::span<std::byte> memory) override;
  mark_number mark() override;
  mark_number reached() override;

  void run(const cuda_job& job, void* result, accelerator& owner);

  /// Makes a CUDA graph of the jobs that `launch_all` runs, node by node. While a stream is captured instead, a
  /// `cudaDeviceSynchronize` on any of the program's threads would fail.
  std::unique_ptr<kernel_recording> record(const std::function<void()>& launch_all);

  /// From now on the user may queue work on it at any time.
  CUstream expose_stream();

  /// Thread-safe. The next request starts another.
  void stop_resident() noexcept { mailbox_.set_term(0); }

 private:
  using resident_launcher = decltype(cuda_job::launch_resident);
  class recording;

  [[nodiscard]] bool is_quiet();
  [[nodiscard]] bool has_caught_up();
  [[nodiscard]] bool is_idle(CUstream stream) const;
  bool note_repetition(const cuda_job& job);
  void end_residence() noexcept;
  void post_to_resident(const cuda_job& job);
  void start_resident(const cuda_job& job);
  void await_reply(const cuda_job& job, void* result, CUstream stream, accelerator& owner);
  cuda_launch launch_on(CUstream stream);
  void check_launch(int status, const cuda_job& job) const;
  void advance_number() noexcept;

  const cuda_context& context_;
  host_mailbox mailbox_;
  cuda_context::owned_memory scratch_;
  stream_queue main_;
  stream_queue side_;
  kernel_timer timer_;
  std::size_t most_shared_memory_ = 0;
  cuda_kernel_chain* chain_ = nullptr;  ///< Takes the jobs while it records.
  bool has_unmarked_work_ = false;
  bool is_exposed_ = false;
  std::uint32_t number_ = 0;  ///< Of the last request.

  resident_launcher resident_ = nullptr;  ///< Of the kernel that may still be running.
  std::uint64_t term_ = 0;
  resident_launcher last_small_ = nullptr;
  time_point last_small_start_{};
  time_point last_small_end_{};
  unsigned repetitions_ = 0;
};

}  // namespace ferry::detail
