// Runs one function over many inputs, on many targets.
//
// It balances the load and batches small inputs by itself. The inputs of a lost target are run again on the others, so
// the function may run twice on an input. One that kills two targets throws `target_lost`, naming it as "input N".
// If the function throws, the batches that are running finish, and that exception is thrown. Inputs with no targets
// throw `ferry::error`. Each batch gets a copy of the function, which therefore cannot be mutable.
#pragma once

#include <ferry/detail/call/map.hpp>

#include <type_traits>
#include <utility>
#include <vector>

namespace ferry {

/// Returns a `std::vector` of `function(input)` for each input of a range, in order; nothing if the function does.
/// `progress(done, total)` is called on this thread as results arrive. `total` is 0 if the range has no size.
template <class F, class Range, class Progress = detail::no_progress>
auto map(const std::vector<target>& targets, F&& function, Range&& inputs, Progress progress = {}) {
  using callable = std::decay_t<F>;
  using result = detail::mapped_result<callable, Range>;
  if constexpr (std::is_void_v<result>) {
    detail::map_into<callable>(targets, function, inputs, [] {}, progress, false);
  } else {
    std::vector<result> results;
    if constexpr (detail::sized_inputs<Range>) results.reserve(static_cast<std::size_t>(std::ranges::size(inputs)));
    const auto keep = [&results](result&& next) { results.push_back(std::move(next)); };
    detail::map_into<callable>(targets, function, inputs, keep, progress, false);
    return results;
  }
}

/// The same in bounded memory: it reads the range once, as targets need work, and calls `consume(result)` on this
/// thread, in input order. The range may be as long as it likes.
template <class F, class Range, class Consumer, class Progress = detail::no_progress>
void map_stream(const std::vector<target>& targets, F&& function, Range&& inputs, Consumer&& consume,
                Progress progress = {}) {
  const auto pass_on = [&consume](auto&&... result) { consume(std::forward<decltype(result)>(result)...); };
  detail::map_into<std::decay_t<F>>(targets, function, inputs, pass_on, progress, true);
}

}  // namespace ferry
