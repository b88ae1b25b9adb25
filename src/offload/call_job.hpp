#pragma once

#include "base/thread_context.hpp"
#include "message/identity.hpp"
#include "offload/buffer_service.hpp"
#include "offload/protocol.hpp"

#include <ferry/detail/offload/call_messages.hpp>

#include <list>
#include <vector>

namespace ferry::detail {

class engine;
class inbox;

/// A callable that a peer has introduced. Only the running job touches it.
struct known_callable {
  callable_identity identity;
  callable_ref resolved{};  ///< Tried again on each call until it is found, since a library may be loaded later.
};

/// A call that has arrived. The inbox reuses these.
class call_job final : public job {
 public:
  call_job(engine& of, inbox& owner) noexcept : runtime(of), owner_(owner) {}

  bool admit() noexcept override;
  void run() noexcept override;
  void refuse(std::exception_ptr why) noexcept override { fail(why); }
  void retire() noexcept override;

  std::span<std::byte> next_buffer(access how);

  engine& runtime;
  int source = 0;
  header head;
  byte_buffer message;
  known_callable* callable = nullptr;
  std::vector<buffer_use> uses;
  std::vector<pinned_region> pins;       ///< Of the uses that have been handed out.
  std::list<call_job*>::iterator place;  ///< Among the inbox's calls.
  bool answered = false;                 ///< Set under the runtime's lock.
  bool has_started = false;
  bool is_cancelled = false;
  bool credit_returned = false;
  bool heads_lane = false;

 private:
  void execute() noexcept;
  bool take_next(thread_context& thread) noexcept;
  void fail(const std::exception_ptr& error) noexcept;

  inbox& owner_;
};

}  // namespace ferry::detail
