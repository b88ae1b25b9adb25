#pragma once

#include <ferry/team.hpp>

#include <cstddef>
#include <type_traits>
#include <vector>

namespace ferry {

/// A member's copies of scattered elements of a global array: the halo of a sparse matrix, a graph or an unstructured
/// mesh. Making and updating it are operations of the team, and all the array's targets must be members.
template <class T>
class ghosts {
 public:
  /// `indices` is any range of indices into `array`. They may repeat, and differ between members. The copies start as
  /// zeros.
  template <class Element, std::size_t Rank, class Indices>
    requires std::same_as<const Element, const T>
  ghosts(const team& members, const global_span<Element, Rank>& array, const Indices& indices) {
    const detail::global_view& view = detail::global_access::view_of(array);
    copies_ = detail::make_ghosts(members.state_, view, detail::locate_each<Rank>(view, indices));
  }

  /// A handle that is copied or moved shares its copies with the new one.
  ghosts(const ghosts&) = default;
  ghosts& operator=(const ghosts&) = default;

  /// The number of indices.
  [[nodiscard]] std::size_t size() const noexcept { return copies_.places.size(); }

  /// The copy of the element at `indices[i]`. `i` must be below `size()`.
  const T& operator[](std::size_t i) const noexcept { return *reinterpret_cast<const T*>(copies_.places[i]); }

  /// Sets the copies to what their owners have when they call this. It waits only for them, with one message from each.
  void update() { update_async().get(); }

  /// The same without waiting. The member may change its own elements at once, and read the copies when the future is
  /// ready.
  [[nodiscard]] future<void> update_async() {
    return detail::future_access::make<void>(detail::start_ghost_update(copies_.state), detail::take_reply<void>);
  }

 private:
  detail::ghost_copies copies_;
};

template <class Element, std::size_t Rank, class Indices>
ghosts(const team&, const global_span<Element, Rank>&, const Indices&) -> ghosts<std::remove_const_t<Element>>;

}  // namespace ferry
