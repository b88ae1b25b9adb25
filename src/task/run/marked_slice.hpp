#pragma once

#include "base/text.hpp"

#include <ferry/detail/task/task_messages.hpp>

#include <algorithm>
#include <bit>
#include <cstring>
#include <optional>
#include <random>
#include <string>
#include <vector>

namespace ferry::detail {

struct unwritten_part {
  /// What comes before the elements in an error's text.
  [[nodiscard]] std::string describe_field() const {
    return field ? concat("the field at byte ", *field, " of the elements of ") : "";
  }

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
  /// The slice must not be empty. If there is a `packed_copy`, that is marked instead. Another `seed` gives other
  /// marks.
  marked_slice(const task_view& slice, std::byte* packed_copy, const element_layout& layout, std::uint64_t seed)
      : slice_(packed_copy != nullptr ? task_view{packed_copy, slice.size()} : slice),
        element_size_(layout.size),
        elements_(elements_of(slice, layout.size)) {
    add_probes(layout);
    make_marks(layout, seed);
    fill();
  }

  /// The first box of them, as large as it can be grown along each axis in turn.
  [[nodiscard]] std::optional<unwritten_part> find_unwritten() const {
    std::vector<evidence> found(probes_.size());
    for_each_element(elements_, [&](std::size_t /*position*/, const std::byte* element, const std::byte* mark) {
      for (std::size_t i = 0; i < probes_.size(); ++i) found[i].add(probes_[i], element, mark);
    });
    for (std::size_t i = 0; i < probes_.size(); ++i) {
      if (found[i].peak() < found[i].threshold()) continue;
      return unwritten_part{first_box_left(probes_[i], found[i].threshold()), probes_[i].field};
    }
    return std::nullopt;
  }

  [[nodiscard]] const box& elements() const noexcept { return elements_; }

 private:
  static_assert(std::endian::native == std::endian::little, "the last byte of a number is taken for its highest");

  /// A prime, so that the marks do not line up with rows or with data that repeats.
  static constexpr std::size_t mark_period = 251;

  static constexpr int bits_of_proof = 128;
  static constexpr int bits_against_chance = 23;

  /// Few integers that a program computes start with it.
  static constexpr std::byte mark_tag{0xA5};

  /// Bytes of each element that are compared as one.
  struct probe {
    std::size_t offset;
    std::size_t size;
    int bits;      ///< Bytes that were written equal the mark once in 2^bits times at most.
    bool has_tag;  ///< The mark's last byte is not random, so only bytes that end in it can equal the mark.
    std::optional<std::size_t> field;
  };

  /// A cumulative sum of log-likelihood ratios, in bits: that each element is left with a chance of one half, against
  /// that all were written. By chance it reaches `n` bits from a given start less than once in 2^n times.
  class evidence {
   public:
    /// Returns whether the element still holds its mark.
    bool add(const probe& compared, const std::byte* element, const std::byte* mark) noexcept {
      const std::size_t last = compared.offset + compared.size - 1;
      const bool ends_alike = element[last] == mark[last];
      if (ends_alike && std::memcmp(element + compared.offset, mark + compared.offset, compared.size) == 0) {
        score_ += compared.bits - 1;
        peak_ = std::max(peak_, score_);
        return true;
      }
      if (ends_alike || !compared.has_tag) ++other_starts_;
      if (score_ != 0) --score_;
      return false;
    }

    [[nodiscard]] long peak() const noexcept { return peak_; }
    [[nodiscard]] long threshold() const noexcept {
      return bits_against_chance + static_cast<long>(std::bit_width(other_starts_));
    }

   private:
    long score_ = 0;
    long peak_ = 0;
    std::size_t other_starts_ = 0;  ///< The written elements that had a chance to equal their marks.
  };

  static box elements_of(const task_view& slice, std::size_t element_size) {
    std::vector<std::size_t> extents;
    extents.reserve(slice.axes.size() + 1);
    for (const view_axis& axis : slice.axes) extents.push_back(axis.count);
    extents.push_back(slice.width / element_size);
    return box::of_extents(extents);
  }

  static bool is_tagged_integer(const element_field& field) noexcept {
    return field.kind == element_field::sort::integer && field.size >= 4;
  }

  static int random_bits_in(std::size_t bytes) noexcept {
    return static_cast<int>(std::min<std::size_t>(8 * bytes, bits_of_proof));
  }

  static int mark_bits_of(const element_field& field) noexcept {
    if (field.kind == element_field::sort::floating || field.kind == element_field::sort::boolean) return bits_of_proof;
    return random_bits_in(is_tagged_integer(field) ? field.size - 1 : field.size);
  }

  /// A quiet NaN keeps its payload through arithmetic, so a mark that was only added to is found too.
  static void shape_mark(const element_field& field, std::byte* element) noexcept {
    std::byte* const last = element + field.offset + field.size - 1;
    if (field.kind == element_field::sort::floating) {
      last[0] = std::byte{0x7F};
      last[-1] |= field.size == sizeof(float) ? std::byte{0xC1} : std::byte{0xF9};
    } else if (field.kind == element_field::sort::boolean || is_tagged_integer(field)) {
      last[0] = mark_tag;
    }
  }

  void add_probes(const element_layout& layout) {
    const bool is_one_number = layout.fields.size() == 1 && layout.fields.front().size == layout.size;
    if (!is_one_number) {
      const auto tags = static_cast<std::size_t>(std::ranges::count_if(layout.fields, is_tagged_integer));
      probes_.push_back({0, layout.size, random_bits_in(layout.size - tags), false, std::nullopt});
    }
    for (const element_field& field : layout.fields) {
      const std::optional<std::size_t> name = is_one_number ? std::nullopt : std::optional(field.offset);
      probes_.push_back({field.offset, field.size, mark_bits_of(field), is_tagged_integer(field), name});
      if (!is_tagged_integer(field)) continue;
      const std::size_t half = field.size / 2;  // The upper half is left of a mark that was only added to.
      probes_.push_back({field.offset + half, half, random_bits_in(half - 1), true, name});
    }
  }

  void make_marks(const element_layout& layout, std::uint64_t seed) {
    marks_.resize(std::min(mark_period, elements_.size()) * element_size_);
    std::mt19937_64 random(0x6F75'745F'6D61'726BU + seed);  // No seed that a program is likely to fill a slice from.
    for (std::byte& each : marks_) each = static_cast<std::byte>(random());
    for (std::size_t start = 0; start < marks_.size(); start += element_size_) {
      for (const element_field& field : layout.fields) shape_mark(field, &marks_[start]);
    }
  }

  void fill() const noexcept {
    std::size_t next_mark = 0;
    slice_.for_each_row([&](std::byte* row) {
      for (std::size_t done = 0; done < slice_.width;) {
        const std::size_t count = std::min(slice_.width - done, marks_.size() - next_mark);
        std::memcpy(row + done, &marks_[next_mark], count);
        done += count;
        next_mark = (next_mark + count) % marks_.size();
      }
    });
  }

  /// A position is the number of elements before one, row by row.
  [[nodiscard]] const std::byte* address_of(std::size_t position) const noexcept {
    const std::byte* found = slice_.data + position * element_size_ % slice_.width;
    std::size_t row = position * element_size_ / slice_.width;
    for (std::size_t axis = slice_.axes.size(); axis-- != 0; row /= slice_.axes[axis].count) {
      found += row % slice_.axes[axis].count * slice_.axes[axis].pitch;
    }
    return found;
  }

  /// Calls `visit(position, element, mark)` for each, row by row.
  template <class Visitor>
  void for_each_element(const box& part, Visitor visit) const {
    const std::size_t size = part.size();
    const std::size_t row_length = part.extent(part.rank() - 1);
    for (std::size_t done = 0; done < size; done += row_length) {
      const std::size_t first = part.element_at(done).position_in(elements_);
      const std::byte* element = address_of(first);
      std::size_t mark = first * element_size_ % marks_.size();
      for (std::size_t position = first; position < first + row_length; ++position, element += element_size_) {
        visit(position, element, &marks_[mark]);
        mark += element_size_;
        if (mark == marks_.size()) mark = 0;
      }
    }
  }

  [[nodiscard]] box first_box_left(const probe& compared, long threshold) const {
    std::size_t proof = 0;
    evidence so_far;
    for_each_element(elements_, [&](std::size_t position, const std::byte* element, const std::byte* mark) {
      if (so_far.peak() < threshold && so_far.add(compared, element, mark)) proof = position;
    });
    box part = elements_.element_at(proof);
    for (std::size_t axis = part.rank(); axis-- != 0;) {
      const auto is_layer_left = [&](std::size_t index) {
        box layer = part;
        layer[axis] = {index, index + 1};
        bool is_left = true;
        for_each_element(layer, [&](std::size_t /*position*/, const std::byte* element, const std::byte* mark) {
          is_left = is_left && evidence().add(compared, element, mark);
        });
        return is_left;
      };
      while (part[axis].begin != 0 && is_layer_left(part[axis].begin - 1)) --part[axis].begin;
      while (part[axis].end != elements_.extent(axis) && is_layer_left(part[axis].end)) ++part[axis].end;
    }
    return part;
  }

  task_view slice_;
  std::size_t element_size_;
  box elements_;
  std::vector<probe> probes_;
  std::vector<std::byte> marks_;  ///< Of the first elements, row by row. They repeat.
};

}  // namespace ferry::detail
