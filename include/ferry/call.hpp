// Runs a function on a target.
//
// The function is a function pointer, a lambda, a function object or `ferry::fn<f>`. It and the arguments cross as
// copies, which are made before these return. Calls from one thread to one target start in order. Any thread of any
// process may call; one that outruns the target waits for it.
#pragma once

#include <ferry/detail/call/invocation.hpp>
#include <ferry/future.hpp>
#include <ferry/target.hpp>

#include <type_traits>
#include <utility>

namespace ferry {

/// Runs `function(arguments...)` on `where`, and returns its result or throws its exception.
template <class F, class... Arguments>
auto call(target where, F&& function, Arguments&&... arguments) {
  using invocation = detail::invocation_for<std::decay_t<F>, Arguments...>;
  detail::request reply;
  invocation::send(where, &reply, function, std::forward<Arguments>(arguments)...);
  reply.collect();
  return detail::take_reply<typename invocation::result>(reply);
}

/// Sends the call at once, and returns a future of its result.
template <class F, class... Arguments>
auto async(target where, F&& function, Arguments&&... arguments) {
  using invocation = detail::invocation_for<std::decay_t<F>, Arguments...>;
  using result = typename invocation::result;
  auto* reply = new detail::request;
  try {
    invocation::send(where, reply, function, std::forward<Arguments>(arguments)...);
  } catch (...) {
    delete reply;
    throw;
  }
  return detail::future_access::make<result>(reply, detail::take_reply<result>);
}

/// Sends the call at once, and wants no result. If the function throws, that is printed and fails the job.
template <class F, class... Arguments>
void post(target where, F&& function, Arguments&&... arguments) {
  using invocation = detail::invocation_for<std::decay_t<F>, Arguments...>;
  invocation::send(where, nullptr, function, std::forward<Arguments>(arguments)...);
}

}  // namespace ferry
