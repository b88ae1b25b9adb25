// Futures of several futures.
#pragma once

#include <ferry/future.hpp>

#include <cstddef>
#include <iterator>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

namespace ferry {

namespace detail {

template <class Range>
concept future_range = requires(Range& futures) { requires is_future<decltype(*futures.begin())>; };

template <class Range>
using range_result = result_of<decltype(*std::declval<Range&>().begin())>;

template <class R>
using all_results = std::conditional_t<std::is_void_v<R>, void, std::vector<R>>;

template <class Range>
std::vector<completion*> states_of(const Range& futures) {
  std::vector<completion*> states;
  states.reserve(static_cast<std::size_t>(std::ranges::distance(futures)));
  for (const auto& each : futures) states.push_back(&future_access::state_of(each));
  return states;
}

/// Owns its inputs, and takes their results only when its own is asked for.
template <class Inputs>
class all_state final : public junction {
 public:
  all_state(const std::vector<completion*>& states, Inputs owned)
      : junction(states, states.size()), inputs(std::move(owned)) {
    holds_user_values = true;
    for (const completion* state : states) follows_local_copy |= state->follows_local_copy;
    start();
  }

  void list_pending_inputs(std::vector<completion*>& pending) const override { list_unfinished_branches(pending); }

  Inputs inputs;
};

template <class R>
all_results<R> take_all(completion& state) {
  std::vector<future<R>>& inputs = static_cast<all_state<std::vector<future<R>>>&>(state).inputs;
  if constexpr (std::is_void_v<R>) {
    for (future<R>& input : inputs) input.get();
  } else {
    std::vector<R> results;
    results.reserve(inputs.size());
    for (future<R>& input : inputs) results.push_back(input.get());
    return results;
  }
}

template <class R>
auto get_as_tuple(future<R>& input) {
  if constexpr (std::is_void_v<R>) {
    input.get();
    return std::tuple<>();
  } else {
    return std::tuple<R>(input.get());
  }
}

template <class... Results>
auto take_each(completion& state) {
  const auto get_in_order = [](future<Results>&... inputs) {
    std::tuple<decltype(get_as_tuple(inputs))...> parts{get_as_tuple(inputs)...};
    return std::apply([](auto&... part) { return std::tuple_cat(std::move(part)...); }, parts);
  };
  return std::apply(get_in_order, static_cast<all_state<std::tuple<future<Results>...>>&>(state).inputs);
}

future<std::size_t> first_of(const std::vector<completion*>& states);

}  // namespace detail

/// A future of all the results, as a `std::vector` in the same order, or `future<void>` for those.
/// It is ready when all are, and then throws the first error if there is one. Consumes the futures.
template <detail::future_range Range>
future<detail::all_results<detail::range_result<Range>>> when_all(Range&& futures) {
  using result = detail::range_result<Range>;
  const std::vector<detail::completion*> states = detail::states_of(futures);
  std::vector<future<result>> inputs;
  inputs.reserve(states.size());
  for (auto& each : futures) inputs.push_back(std::move(each));
  auto* state = new detail::all_state<decltype(inputs)>(states, std::move(inputs));
  return detail::future_access::make<detail::all_results<result>>(state, detail::take_all<result>);
}

/// The same for futures of different types: a `std::tuple` of the results that are not `void`.
template <detail::is_future... Futures>
auto when_all(Futures&&... futures) {
  const std::vector<detail::completion*> states{&detail::future_access::state_of(futures)...};
  using inputs = std::tuple<std::remove_cvref_t<Futures>...>;
  auto* state = new detail::all_state<inputs>(
      states, inputs(std::move(futures)...));  // NOLINT(bugprone-move-forwarding-reference)
  using results = decltype(detail::take_each<detail::result_of<Futures>...>(*state));
  return detail::future_access::make<results>(state, detail::take_each<detail::result_of<Futures>...>);
}

/// A future of the index of one that is ready. The futures stay yours. Consumed ones are passed over, so a loop can
/// collect results as they come; with none left it throws `ferry::error`.
template <detail::future_range Range>
future<std::size_t> when_any(const Range& futures) {
  std::vector<detail::completion*> states;
  states.reserve(static_cast<std::size_t>(std::ranges::distance(futures)));
  for (const auto& each : futures) states.push_back(each.valid() ? &detail::future_access::state_of(each) : nullptr);
  return detail::first_of(states);
}

template <class... Results>
future<std::size_t> when_any(const future<Results>&... futures) {
  return detail::first_of({(futures.valid() ? &detail::future_access::state_of(futures) : nullptr)...});
}

}  // namespace ferry
