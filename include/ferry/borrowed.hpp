#pragma once

#include <ferry/detail/base/shared_handle.hpp>
#include <ferry/view.hpp>

#include <cstddef>
#include <utility>

namespace ferry {

class graph;

/// An array that its graph has lent to serial code, in place. It is a view, and the loan ends with it. Move-only.
template <class T, std::size_t Rank = 1>
class borrowed : public view<T, Rank> {
 public:
  borrowed(borrowed&&) noexcept = default;
  borrowed& operator=(borrowed&&) noexcept = default;
  ~borrowed() = default;

 private:
  friend class graph;

  borrowed(const view<T, Rank>& elements, detail::shared_handle loan) noexcept
      : view<T, Rank>(elements), loan_(std::move(loan)) {}

  detail::shared_handle loan_;
};

}  // namespace ferry
