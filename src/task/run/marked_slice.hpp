#pragma once

#include <ferry/detail/task/task_messages.hpp>

#include <optional>
#include <vector>

namespace ferry::detail {

struct unwritten_part {
  box elements;                      ///< Counted from the start of the slice.
  std::optional<std::size_t> field;  ///< Its offset, if other fields of those elements were written.
};

/// Fills a slice in CPU memory with pseudo-random marks, and later finds those that are left.
///
/// The mark of a floating-point number is a NaN and that of a bool is neither true nor false, so one that is left is
/// proof. An integer may equal its mark by chance. Those count only where they are so wide, or so many together, that
/// chance would explain it less than once in 2^23 checks, whatever the data.
class marked_slice {
 public:
  /// The slice must not be empty. Another `seed` gives other marks.
  marked_slice(const task_view& slice, const element_layout& layout, std::uint64_t seed);

  /// The first box of them, as large as it can be grown along each axis in turn.
  [[nodiscard]] std::optional<unwritten_part> find_unwritten() const;

  /// In elements.
  [[nodiscard]] const point& extents() const noexcept { return extents_; }

 private:
  /// Bytes of each element that are compared as one.
  struct probe {
    std::size_t offset;
    std::size_t size;
    int bits;      ///< Bytes that were written equal the mark once in 2^bits times at most.
    bool has_tag;  ///< The mark's last byte is not random, so only bytes that end in it can equal the mark.
    std::optional<std::size_t> field;
  };

  class evidence;

  void add_probes(const element_layout& layout);
  void make_marks(const element_layout& layout, std::uint64_t seed);
  void fill() const noexcept;

  template <class Visitor>
  void for_each_element(const box& part, Visitor visit) const;

  [[nodiscard]] std::byte* element_at(const point& place) const noexcept;
  [[nodiscard]] box first_box_left(const probe& compared, long threshold) const;

  task_view slice_;
  std::size_t element_size_;
  point extents_;
  std::vector<probe> probes_;
  std::vector<std::byte> marks_;  ///< Of the first elements, row by row. They repeat.
};

}  // namespace ferry::detail
