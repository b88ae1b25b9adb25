// Spreads a call along a binomial tree, and folds the results on the way back.
#pragma once

#include <ferry/call.hpp>
#include <ferry/detail/call/carried.hpp>
#include <ferry/detail/call/operators.hpp>
#include <ferry/when.hpp>

#include <optional>
#include <span>
#include <vector>

namespace ferry::detail {

/// Cuts `group` into runs, in order, each to be sent to its first target: about log2(size) of them.
std::vector<std::span<const target>> split_into_subtrees(std::span<const target> group);

/// The same for the caller of a collective. A target that may not have started the caller's earlier calls yet heads a
/// run, so that the collective cannot overtake them. Throws if a target is lost.
std::vector<std::span<const target>> split_at_root(std::span<const target> group);

/// Waits for all, but throws at once if a target of `group` is lost. Then throws the first error, if there is one.
/// No error of theirs is printed.
void await_subtrees(const std::vector<completion*>& replies, std::span<const target> group);

void silence(const std::vector<completion*>& replies) noexcept;

[[noreturn]] void throw_empty_reduction();

/// Folds results into a vector.
struct gather {
  template <class R>
  static std::vector<R> lift(R value) {
    std::vector<R> one;
    one.push_back(std::move(value));
    return one;
  }

  template <class R>
  std::vector<R> operator()(std::vector<R> first, std::vector<R>&& second) const {
    for (auto&& value : second) first.push_back(std::move(value));
    return first;
  }
};

/// The fold's own type, so that bools can be counted and ints summed as longs.
template <class Fold, class Value>
struct folded {
  using type = std::remove_cvref_t<std::invoke_result_t<Fold&, Value, Value>>;
};
template <class Value>
struct folded<gather, Value> {
  using type = std::conditional_t<std::is_void_v<Value>, void, std::vector<Value>>;
};

template <class Fold, class F, class Parameters>
struct tree_node;

template <class Fold, class F, class... Ps>
struct tree_node<Fold, F, type_list<Ps...>> {
  using ferry_collective = void;  ///< Tells `invocation` that nothing is to wait for the calls that pass it on.
  using value = typename invocation<F, type_list<Ps...>>::result;
  static constexpr bool is_void = std::is_void_v<value>;
  static constexpr bool gathers = std::is_same_v<Fold, gather>;
  using result = typename folded<Fold, value>::type;

  static_assert(!(struct_with_views<std::remove_cvref_t<Ps>> || ...),
                "ferry: broadcast and reduce cannot pass on a struct of spans. Give each span a parameter of its own.");

  /// Runs on `group.front()`. It passes the call on before it does its own part.
  // NOLINTNEXTLINE(performance-unnecessary-value-param): the function may be mutable.
  result operator()(host_span<target> group, carried<Fold> fold, carried<F> f,
                    typename passed_on<Ps>::type... arguments) const {
    if (group.empty()) throw_corrupt("a collective has no members");
    std::vector<future<result>> below = send_to(split_into_subtrees(group.subspan(1)), fold, f, arguments...);
    const std::vector<completion*> replies = states_of(below);
    silence(replies);
    const auto own_part = [&] {
      try {
        return invoke_to_value(f.function, pass_on<Ps>(std::forward<typename passed_on<Ps>::type>(arguments))...);
      } catch (...) {
        for (completion* reply : replies) reply->wait();
        throw;
      }
    };
    if constexpr (is_void) {
      own_part();
      await_subtrees(replies, group);
    } else {
      result own = lift(own_part());
      await_subtrees(replies, group);
      return fold_in(std::move(own), below, fold.function);
    }
  }

  template <class... Arguments>
  static result from_root(std::span<const target> group, const Fold& fold, const F& f, Arguments&&... arguments) {
    static_assert(!((remote_range<Arguments> && is_span<std::remove_cvref_t<Ps>>) || ...),
                  "ferry: a buffer is on one target, so it cannot fill a span on all. Take a ferry::buffer_slice.");
    carried<Fold> folder(fold);
    std::vector<future<result>> below = send_to(split_at_root(group), folder, carried<F>(f),
                                                parameter<Ps>::convert(std::forward<Arguments>(arguments))...);
    await_subtrees(states_of(below), group);
    if constexpr (!is_void) {
      if (!below.empty()) return fold_in(below.front().get(), std::span(below).subspan(1), folder.function);
      if constexpr (gathers) return {};
      throw_empty_reduction();
    }
  }

 private:
  template <class... Arguments>
  static std::vector<future<result>> send_to(const std::vector<std::span<const target>>& subtrees,
                                             const carried<Fold>& fold, const carried<F>& f,
                                             const Arguments&... arguments) {
    std::vector<future<result>> replies(subtrees.size());
    for (std::size_t i = subtrees.size(); i-- != 0;) {  // The largest first.
      replies[i] = async(subtrees[i].front(), tree_node{}, subtrees[i], fold, f, arguments...);
    }
    return replies;
  }

  template <class Value>
  static result lift(Value&& own) {
    if constexpr (gathers) {
      return gather::lift(std::forward<Value>(own));
    } else {
      return implicitly<result>(std::forward<Value>(own));
    }
  }

  template <class Result>
  static Result fold_in(Result first, std::type_identity_t<std::span<future<Result>>> rest, Fold& fold) {
    for (future<Result>& next : rest) first = fold(std::move(first), next.get());
    return first;
  }
};

template <class Fold, class Value>
constexpr bool check_fold() {
  if constexpr (std::is_same_v<Fold, gather>) {
    return true;
  } else if constexpr (!std::is_invocable_v<Fold&, Value, Value>) {
    static_assert(never<Fold>,
                  "ferry: the operator of a reduction takes two results of the function, and returns one.");
    return false;
  } else {
    return check_operator<Fold, Value>();
  }
}

template <class Fold, class F, class... Arguments>
auto run_on_tree(std::span<const target> group, const Fold& fold, const F& function, Arguments&&... arguments) {
  if constexpr (std::is_same_v<invocation_for<F, Arguments...>, refused_invocation>) {
    return refused_invocation::result{};
  } else if constexpr (!check_fold<Fold, call_result<F, Arguments...>>()) {
    return refused_invocation::result{};
  } else {
    using node = tree_node<Fold, F, parameters_for<F, Arguments...>>;
    return node::from_root(group, fold, function, std::forward<Arguments>(arguments)...);
  }
}

}  // namespace ferry::detail
