// One call on many targets, spread along a tree: the caller sends about log2(n) messages, and so does each target.
//
// Both wait for every target, then throw the first error in target order. A lost target throws at once.
#pragma once

#include <ferry/detail/call/tree.hpp>

#include <type_traits>
#include <utility>
#include <vector>

namespace ferry {

/// Runs `function(arguments...)` on each target. Returns a `std::vector` of the results in the order of `targets`, or
/// nothing if the function does. With no targets it does nothing.
template <class F, class... Arguments>
auto broadcast(const std::vector<target>& targets, F&& function, Arguments&&... arguments) {
  return detail::run_on_tree<detail::gather, std::decay_t<F>>(targets, {}, function,
                                                              std::forward<Arguments>(arguments)...);
}

/// The same, but folds the results with `operation(left, right)`, which runs on the targets too. It must be
/// associative, and need not be commutative. It cannot be mutable, or narrower than the results. The result has its
/// type. With no targets it throws `ferry::error`.
template <class Operator, class F, class... Arguments>
auto reduce(const std::vector<target>& targets, Operator&& operation, F&& function, Arguments&&... arguments) {
  return detail::run_on_tree<std::decay_t<Operator>, std::decay_t<F>>(targets, operation, function,
                                                                      std::forward<Arguments>(arguments)...);
}

}  // namespace ferry
