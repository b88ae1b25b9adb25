// Where the typed code of a call meets the compiled runtime.
#pragma once

#include <ferry/detail/message/handler.hpp>
#include <ferry/detail/message/stream.hpp>
#include <ferry/detail/offload/completion.hpp>
#include <ferry/detail/offload/resource.hpp>
#include <ferry/target.hpp>

#include <cstdint>
#include <span>

namespace ferry::detail {

class engine;
class call_job;

/// A message that is built where the transport will read it, if there is room. The runtime's lock is held for as long
/// as that space is borrowed.
class outgoing_message : public writer {
 protected:
  outgoing_message(engine& runtime, int peer) noexcept : engine_(runtime), peer_(peer) {}
  ~outgoing_message() {
    if (borrowed_) give_back();
  }

  void return_borrowed_space() noexcept final { give_back(); }
  void give_back() noexcept;

  engine& engine_;
  int peer_;
};

class outgoing_call final : public outgoing_message {
 public:
  /// `uses` are the buffers that fill span parameters, in their order. Throws `ferry::error` for misuse.
  outgoing_call(target where, callable_ref callable, std::span<const buffer_use> uses);

  void keep_alive(const resource& what) override;

  /// May wait for credit. `reply` is null for a post. If this throws, nothing was sent.
  void send(request* reply);

 private:
  friend class outbox;

  callable_ref callable_;
  std::uint32_t callable_number_ = 0;
  std::span<const buffer_use> uses_;
  byte_buffer kept_alive_;  ///< An array of `resource`.
};

class incoming_call {
 public:
  incoming_call(call_job& job, bytes_view message, code_pointer function, bool wants) noexcept
      : arguments(message), code(function), wants_result(wants), job_(job) {}

  /// The memory of the next buffer that fills a span parameter.
  std::span<std::byte> next_buffer(access how, std::size_t element_size, std::size_t alignment);

  reader arguments;
  code_pointer code;
  bool wants_result;

 private:
  friend class outgoing_reply;

  call_job& job_;
};

class outgoing_reply final : public outgoing_message {
 public:
  explicit outgoing_reply(incoming_call& call);

  /// Never waits.
  void send();

 private:
  call_job& job_;
};

[[noreturn]] void throw_null_function();
[[noreturn]] void throw_wrong_extent(std::size_t given, std::size_t extent);

}  // namespace ferry::detail
