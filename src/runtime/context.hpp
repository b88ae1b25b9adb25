#pragma once

#include "runtime/progress_thread.hpp"
#include "runtime/termination.hpp"
#include "runtime/trace/recorder.hpp"

#include <ferry/options.hpp>

#include <atomic>
#include <memory>

namespace ferry::detail {

/// Owns the runtime of one process. Only two kinds of code see it: the constructor of a service, which hands each of
/// its parts what that needs, and a function that the public headers call. Its own functions need no lock.
class runtime_context {
 public:
  runtime_context(membership joined, options chosen);
  ~runtime_context();

  /// Lower layers first, so that a service can use those below it.
  template <class Service>
  void add_service() {
    auto added = std::make_unique<Service>(*this);
    slot<Service> = added.get();
    services.add(std::move(added));
  }
  template <class Service>
  [[nodiscard]] Service& get() const noexcept {
    return *slot<Service>;
  }

  /// Once all services are added.
  void start();
  /// Stops its threads and closes the transports. The job must have been ended through `ending`.
  void shut_down();

  static runtime_context* if_running() noexcept { return instance.load(std::memory_order_acquire); }
  /// For a caller that knows that there is one.
  static runtime_context& running() noexcept { return *instance.load(std::memory_order_relaxed); }
  /// Throws `ferry::error` if there is none.
  static runtime_context& current() {
    runtime_context* found = if_running();
    if (found == nullptr) [[unlikely]] {
      throw_no_runtime();
    }
    return *found;
  }
  /// In a forked child: acts as if there were no runtime.
  static void disown() noexcept;

  membership job;
  const options settings;
  process_table peers;
  service_table services;
  messenger messages;
  scheduler jobs;  ///< Those of the CPU.
  loss_handler losses;
  wait_watch waits;
  progress_engine progress;
  termination ending;
  trace_recorder trace;

 private:
  [[noreturn]] static void throw_no_runtime();
  void start_tracing();
  void supervise();

  static inline constinit std::atomic<runtime_context*> instance{nullptr};
  template <class Service>
  static inline constinit Service* slot = nullptr;

  progress_thread progress_thread_;
};

/// Throws `ferry::error` if no runtime is alive.
template <class Service>
Service& service_of() {
  return runtime_context::current().get<Service>();
}

/// Null if no runtime is alive.
template <class Service>
Service* service_if_running() noexcept {
  const runtime_context* const runtime = runtime_context::if_running();
  return runtime != nullptr ? &runtime->get<Service>() : nullptr;
}

}  // namespace ferry::detail
