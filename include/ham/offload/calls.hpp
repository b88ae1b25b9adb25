// Runs a functor on a node. It comes from `f2f`, or is any class with a `result_type` and an `operator()()`.
#pragma once

#include <ferry/call.hpp>
#include <ham/offload/function.hpp>
#include <ham/offload/future.hpp>
#include <ham/offload/nodes.hpp>
#include <ham/offload/values.hpp>

#include <tuple>
#include <type_traits>

namespace ham {
namespace detail {

/// A named type, so that ferry finds it in another binary too.
template <class Functor, class... Parts>
struct runner {
  using result = form_of<typename Functor::result_type>;

  parcel<result> operator()(parcel<Parts>... parts) const {
    Functor functor(packing<Parts>::unpack(std::move(parts))...);
    if constexpr (std::is_void_v<result>) {
      functor();
    } else {
      return packing<result>::pack(result(functor()));
    }
  }
};

/// Returns `send(target, callable, arguments...)` for the call that runs the functor.
template <class Functor, class Send>
auto send_functor(node_t node, const Functor& functor, Send send) {
  const auto send_parts = [&]<class... Parts>(const Parts&... parts) {
    return send(target_of(node), runner<Functor, Parts...>{}, packing<Parts>::pack(parts)...);
  };
  return std::apply(send_parts, functor_access::parts_of(functor));
}

}  // namespace detail

namespace offload {

/// Sends the call at once, and returns a future of its result.
template <class Functor>
future<typename Functor::result_type> async(node_t node, const Functor& functor) {
  const auto send = [](const auto&... call) { return ferry::async(call...); };
  return detail::future_access::make<typename Functor::result_type>(detail::send_functor(node, functor, send));
}

/// Returns the result, or throws the call's exception.
template <class Functor>
typename Functor::result_type sync(node_t node, const Functor& functor) {
  return offload::async(node, functor).get();
}

/// Sends the call at once, and wants no result.
template <class Functor>
void ping(node_t node, const Functor& functor) {
  detail::send_functor(node, functor, [](const auto&... call) { ferry::post(call...); });
}

}  // namespace offload
}  // namespace ham
