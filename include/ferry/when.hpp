// Futures of several futures.
#pragma once

#include <ferry/future.hpp>

#include <atomic>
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
class all_state final : public when_state {
 public:
  all_state(const std::vector<completion*>& states, Inputs owned)
      : when_state(states, states.size()), inputs(std::move(owned)) {
    start_for_all(states);
  }

  void list_pending_inputs(std::vector<completion*>& pending) const override { list_unfinished_branches(pending); }

  Inputs inputs;
};

template <class R>
void collect_quietly(future<R>& input) noexcept {
  try {
    if (input.valid()) input.get();
  } catch (...) {  // NOLINT(bugprone-empty-catch): an earlier error stands for it.
  }
}

/// The first error is thrown, and counts for the rest.
template <class GetAll, class CollectRest>
auto get_in_order(GetAll get_all, CollectRest collect_rest) {
  try {
    return get_all();
  } catch (...) {
    collect_rest();
    throw;
  }
}

template <class R>
std::vector<R> take_all(completion& state) {
  std::vector<future<R>>& inputs = static_cast<all_state<std::vector<future<R>>>&>(state).inputs;
  const auto get_all = [&inputs] {
    std::vector<R> results;
    results.reserve(inputs.size());
    for (future<R>& input : inputs) results.push_back(input.get());
    return results;
  };
  return get_in_order(get_all, [&inputs] {
    for (future<R>& input : inputs) collect_quietly(input);
  });
}

template <class R>
future<std::vector<R>> all_of(const std::vector<completion*>& states, std::vector<future<R>> inputs) {
  return future_access::make<std::vector<R>>(new all_state<decltype(inputs)>(states, std::move(inputs)), take_all<R>);
}

future<void> all_of(const std::vector<completion*>& states, std::vector<future<void>> inputs);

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
  auto& owned = static_cast<all_state<std::tuple<future<Results>...>>&>(state).inputs;
  const auto get_all = [](future<Results>&... inputs) {
    std::tuple<decltype(get_as_tuple(inputs))...> parts{get_as_tuple(inputs)...};
    return std::apply([](auto&... part) { return std::tuple_cat(std::move(part)...); }, parts);
  };
  const auto collect_rest = [](future<Results>&... inputs) { (collect_quietly(inputs), ...); };
  return get_in_order([&] { return std::apply(get_all, owned); }, [&] { std::apply(collect_rest, owned); });
}

future<std::size_t> first_of(const std::vector<completion*>& states);
future<std::size_t> ready_index(std::size_t index);

/// Where the last search of this container has stopped. Containers may share one, so it is only a hint.
std::atomic<std::size_t>& search_start_for(const void* futures) noexcept;

/// The index of a ready one, or `count`. It goes on where it stopped last, so a loop that collects them all is linear.
template <class Iterator>
std::size_t find_ready(Iterator first, std::size_t count) {
  std::atomic<std::size_t>& start = search_start_for(&*first);
  std::size_t next = start.load(std::memory_order_relaxed) % count;
  for (std::size_t left = count; left != 0; --left) {
    const auto& each = first[static_cast<std::ptrdiff_t>(next)];
    if (each.valid() && future_access::state_of(each).is_done()) {
      start.store(next, std::memory_order_relaxed);
      return next;
    }
    if (++next == count) next = 0;
  }
  return count;
}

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
  return detail::all_of(states, std::move(inputs));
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
  const auto count = static_cast<std::size_t>(std::ranges::distance(futures));
  if constexpr (std::random_access_iterator<decltype(futures.begin())>) {
    constexpr std::size_t few = 64;
    const std::size_t found = count > few ? detail::find_ready(futures.begin(), count) : count;
    if (found != count) return detail::ready_index(found);
  }
  std::vector<detail::completion*> states;
  states.reserve(count);
  for (const auto& each : futures) states.push_back(each.valid() ? &detail::future_access::state_of(each) : nullptr);
  return detail::first_of(states);
}

template <class... Results>
future<std::size_t> when_any(const future<Results>&... futures) {
  return detail::first_of({(futures.valid() ? &detail::future_access::state_of(futures) : nullptr)...});
}

}  // namespace ferry
