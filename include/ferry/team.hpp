#pragma once

#include <ferry/detail/call/tree.hpp>
#include <ferry/detail/global/collective.hpp>
#include <ferry/detail/global/exchanges.hpp>
#include <ferry/future.hpp>
#include <ferry/global_span.hpp>

#include <span>
#include <utility>
#include <vector>

namespace ferry {

/// The targets of one `spmd`, as one of them sees it. It is valid until that member's function returns.
///
/// Every member must call the same operations in the same order, from one thread at a time. Each first waits for the
/// member's `put`s and `add`s. Values cross as the arguments of calls do. Instead of waiting for ever, an operation
/// throws `target_lost` if a member has died, and `ferry::error` if one has thrown, has returned or calls another.
class team {
 public:
  /// This member's place among the targets that `spmd` was given.
  [[nodiscard]] int rank() const noexcept { return rank_; }

  /// The number of members.
  [[nodiscard]] int size() const noexcept { return static_cast<int>(targets().size()); }

  /// The members, by rank.
  [[nodiscard]] const std::vector<target>& targets() const noexcept { return detail::members_of(state_); }

  /// Waits for all members. What any of them wrote to a global array before, all see afterwards.
  void barrier() const { detail::collective(state_, kind::barrier).barrier(); }

  /// Returns the `value` of the member `root`. Unlike a barrier, it need not wait for the others.
  template <class T>
  [[nodiscard]] T broadcast(T value, int root = 0) const {
    detail::collective members(state_, kind::broadcast, detail::fingerprint_of<T>() + 37 * static_cast<unsigned>(root));
    detail::team_message message;
    if (rank_ == root) detail::write_value(message, value);
    members.broadcast(message, root);
    if (rank_ == root) return value;
    detail::reader in(message.view(), detail::team_message::header_size);
    return detail::read_value<T>(in);
  }

  /// Folds the members' values with `operation(left, right)`, which must be associative and need not be commutative.
  /// Every member gets the same bits. It is also a barrier, as are the next three.
  template <class T, class Operator>
  [[nodiscard]] T allreduce(T value, Operator operation) const {
    detail::collective members(state_, kind::allreduce, detail::fingerprint_of<T>());
    return detail::fold_over_team(members, std::move(value),
                                  [&operation](T&& left, T&& right) { return static_cast<T>(operation(left, right)); });
  }

  /// The same for each element of a `std::vector` or a `std::array`, in one go.
  template <class Values, class Operator>
  [[nodiscard]] Values allreduce_each(Values values, Operator operation) const {
    return allreduce(std::move(values), [&operation](Values& left, const Values& right) {
      if (left.size() != right.size()) detail::throw_unequal_reduction(left.size(), right.size());
      for (std::size_t i = 0; i < left.size(); ++i) {
        left[i] = static_cast<typename Values::value_type>(operation(left[i], right[i]));
      }
      return std::move(left);
    });
  }

  /// The members' values, by rank.
  template <class T>
  [[nodiscard]] std::vector<T> allgather(T value) const {
    detail::collective members(state_, kind::allgather, detail::fingerprint_of<T>());
    return detail::fold_over_team(members, detail::gather::lift(std::move(value)), detail::gather());
  }

  /// Gives `shares[r]` to the member of rank `r`, and returns what each has given to this one, by rank.
  template <class T>
  [[nodiscard]] std::vector<T> all_to_all(std::vector<T> shares) const {
    detail::collective members(state_, kind::all_to_all, detail::fingerprint_of<T>());
    return detail::exchange_with_all(members, std::move(shares));
  }

  /// Fills the halo of this member's part, corners too, with what its neighbours have when they call this. It waits
  /// only for them. All the array's targets must be members.
  template <class T, std::size_t Rank>
  void exchange_halo(const global_span<T, Rank>& array) const {
    exchange_halo_async(array).get();
  }

  /// The same without waiting. The member may use and change its own elements at once, and its halo when the future is
  /// ready.
  template <class T, std::size_t Rank>
  [[nodiscard]] future<void> exchange_halo_async(const global_span<T, Rank>& array) const {
    detail::completion* const filled = detail::start_halo_exchange(state_, detail::global_access::view_of(array));
    return detail::future_access::make<void>(filled, detail::take_reply<void>);
  }

  /// Copies between two arrays or slices of the same extents and any layouts, with a barrier before and after.
  /// All the targets of `to` must be members.
  template <class Source, class T, std::size_t Rank>
    requires std::same_as<const Source, const T>
  void redistribute(const global_span<Source, Rank>& from, const global_span<T, Rank>& to) const {
    static_assert(!std::is_const_v<T>, "ferry: the destination is const. The source comes first.");
    detail::redistribute(state_, detail::global_access::view_of(from), detail::global_access::view_of(to));
  }

 private:
  friend class detail::team_membership;
  template <class>
  friend class ghosts;

  using kind = detail::collective_kind;

  team(detail::shared_handle state, int rank) noexcept : state_(std::move(state)), rank_(rank) {}

  detail::shared_handle state_;
  int rank_;
};

}  // namespace ferry
