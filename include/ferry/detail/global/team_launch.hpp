// Both ends of `spmd`.
#pragma once

#include <ferry/call.hpp>
#include <ferry/detail/call/object_calls.hpp>
#include <ferry/team.hpp>
#include <ferry/when.hpp>

#include <cstdint>
#include <span>
#include <vector>

namespace ferry::detail {

struct team_name {
  auto operator<=>(const team_name&) const = default;

  std::uint32_t creator = 0;  ///< The rank of the process that called `spmd`.
  std::uint32_t serial = 0;
};

/// Tells the members of their team, and breaks it up when one fails, or when it is dropped before `await`.
class team_launch {
 public:
  /// Throws `ferry::error` unless they are distinct CPU targets, and `target_lost` for one that is.
  explicit team_launch(std::span<const target> members);
  team_launch(const team_launch&) = delete;
  team_launch& operator=(const team_launch&) = delete;
  ~team_launch();

  [[nodiscard]] team_name name() const noexcept { return name_; }

  /// Waits for all, unless a member is lost. Throws the error that came first.
  void await(const std::vector<completion*>& replies);

 private:
  void abort_with(const std::exception_ptr& error);

  std::span<const target> members_;
  team_name name_;
  bool is_over_ = false;
};

/// Lives while a member's function runs. One that ends without `leave` has failed.
class team_membership {
 public:
  explicit team_membership(team_name name);
  team_membership(const team_membership&) = delete;
  team_membership& operator=(const team_membership&) = delete;
  ~team_membership();

  [[nodiscard]] team as_team() const noexcept { return {state_, rank_}; }
  void leave();

 private:
  shared_handle state_;
  int rank_;
};

template <class F, class Parameters>
struct team_member;

template <class F, class... Ps>
struct team_member<F, type_list<Ps...>> {
  auto operator()(team_name name, carried<F> f, Ps... arguments) const {
    team_membership membership(name);
    team members = membership.as_team();
    const auto run = [&] { return invoke_to_value(f.function, members, std::forward<Ps>(arguments)...); };
    if constexpr (std::is_void_v<decltype(run())>) {
      run();
      membership.leave();
    } else {
      auto result = run();
      membership.leave();
      return result;
    }
  }
};

template <class F, class... Ps>
constexpr bool takes_a_team(type_list<Ps...> /*parameters*/) {
  return std::is_invocable_v<F&, team&, Ps...>;
}

template <class F, class... Arguments>
using member_parameters = decltype(without_first(parameters_for<F, team, Arguments...>{}));

template <class F, class... Arguments>
auto run_team(std::span<const target> members, const F& function, const Arguments&... arguments) {
  const auto start = [&](target member, team_name name) {
    return async(member, team_member<F, member_parameters<F, Arguments...>>{}, name, carried<F>(function),
                 arguments...);
  };
  std::vector<decltype(start({}, {}))> replies;
  team_launch launch(members);
  for (const target member : members) {
    replies.push_back(start(member, launch.name()));
    silence({&future_access::state_of(replies.back())});
  }
  launch.await(states_of(replies));

  using result = decltype(replies.front().get());
  if constexpr (!std::is_void_v<result>) {
    std::vector<result> results;
    results.reserve(replies.size());
    for (future<result>& reply : replies) results.push_back(reply.get());
    return results;
  }
}

}  // namespace ferry::detail
