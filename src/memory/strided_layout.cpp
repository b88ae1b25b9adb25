#include "memory/strided_layout.hpp"

#include <algorithm>
#include <cstring>
#include <limits>

namespace ferry::detail {
namespace {

constexpr std::uint64_t beyond_any_block = std::numeric_limits<std::uint64_t>::max();

/// `start + steps * pitch`, unless that overflows.
std::uint64_t place_after(std::uint64_t start, std::uint64_t steps, std::uint64_t pitch) noexcept {
  const bool overflows = __builtin_mul_overflow(steps, pitch, &steps) || __builtin_add_overflow(start, steps, &start);
  return overflows ? beyond_any_block : start;
}

/// Whether items of that width leave no gaps along the axis.
bool is_gapless(const strided_layout& layout, std::size_t along, std::size_t width) noexcept {
  return layout.runs_along(along).empty() && (layout.axes[along].count == 1 || layout.axes[along].pitch == width);
}

/// Calls `visit(from, to)` for the `strided_bytes` that make up a copy.
template <class Visitor>
class block_walker {
 public:
  block_walker(const strided_layout& source, const strided_layout& destination, Visitor visit)
      : source_(source), destination_(destination), visit_(visit), rank_(source.rank), width_(source.width) {
    // Inner axes that have no gaps on either side only make the items wider.
    while (rank_ != 0 && is_gapless(source, rank_ - 1, width_) && is_gapless(destination, rank_ - 1, width_)) {
      width_ *= source.axes[--rank_].count;
    }
  }

  void walk(std::byte* from, std::byte* to) const {
    if (source_.size() == 0) return;
    if (rank_ == 0) return visit_({from + source_.offset, width_}, {to + destination_.offset, width_});
    walk_axis(0, from + source_.offset, to + destination_.offset);
  }

 private:
  /// Calls `step(from, to, count)` for each run. A side that has no runs takes those of the other, with no gaps.
  template <class Step>
  void for_each_run(std::size_t along, std::byte* from, std::byte* to, Step step) const {
    const std::span<const strided_layout::run> read = source_.runs_along(along);
    const std::span<const strided_layout::run> written = destination_.runs_along(along);
    const std::span<const strided_layout::run> runs = read.empty() ? written : read;
    if (runs.empty()) return step(from, to, source_.axes[along].count);
    const std::size_t from_pitch = source_.axes[along].pitch;
    const std::size_t to_pitch = destination_.axes[along].pitch;
    for (std::size_t which = 0, done = 0; which < runs.size(); done += runs[which++].count) {
      step(from + (read.empty() ? done * from_pitch : read[which].start),
           to + (written.empty() ? done * to_pitch : written[which].start), runs[which].count);
    }
  }

  void walk_axis(std::size_t along, std::byte* source, std::byte* destination) const {
    const auto for_runs = [&](auto step) { for_each_run(along, source, destination, step); };
    const std::size_t from_pitch = source_.axes[along].pitch;
    const std::size_t to_pitch = destination_.axes[along].pitch;
    const std::size_t width = width_;
    const std::size_t next = along + 1;
    if (next == rank_ && from_pitch == width && to_pitch == width) {
      for_runs([=, this](std::byte* from, std::byte* to, std::size_t count) {
        visit_({from, count * width}, {to, count * width});
      });
    } else if (next == rank_) {
      for_runs([=, this](std::byte* from, std::byte* to, std::size_t rows) {
        visit_({from, width, rows, 1, from_pitch}, {to, width, rows, 1, to_pitch});
      });
    } else if (next + 1 == rank_ && source_.runs_along(next).empty() && destination_.runs_along(next).empty()) {
      for_runs([=, this](std::byte* from, std::byte* to, std::size_t planes) {
        const std::size_t rows = source_.axes[next].count;
        visit_({from, width, rows, planes, source_.axes[next].pitch, from_pitch},
               {to, width, rows, planes, destination_.axes[next].pitch, to_pitch});
      });
    } else {
      for_runs([=, this](std::byte* from, std::byte* to, std::size_t count) {
        for (std::size_t i = 0; i < count; ++i) walk_axis(next, from + i * from_pitch, to + i * to_pitch);
      });
    }
  }

  const strided_layout& source_;
  const strided_layout& destination_;
  Visitor visit_;
  std::size_t rank_;
  std::size_t width_;
};

}  // namespace

void strided_layout::add_axis(std::vector<run> places, std::uint64_t pitch) {
  std::uint64_t count = 0;
  for (const run& each : places) count += each.count;
  if (places.size() == 1) {
    offset += places.front().start;
  } else {
    runs.resize(rank);
    runs.push_back(std::move(places));
  }
  add_axis(count, pitch);
}

std::uint64_t strided_layout::end() const noexcept {
  if (size() == 0) return offset;
  std::uint64_t found = place_after(offset, 1, width);
  for (std::size_t along = 0; along < rank; ++along) {
    const auto [count, pitch] = axes[along];
    std::uint64_t furthest = runs_along(along).empty() ? place_after(0, count - 1, pitch) : 0;
    std::uint64_t in_runs = 0;
    for (const run& each : runs_along(along)) {
      furthest = std::max(furthest, place_after(each.start, each.count - 1, pitch));
      in_runs = place_after(in_runs, 1, each.count);
    }
    if (!runs_along(along).empty() && in_runs != count) return beyond_any_block;
    found = place_after(found, 1, furthest);
  }
  return found;
}

bool strided_layout::is_dense() const noexcept {
  std::size_t inner = width;
  for (std::size_t along = rank; along-- != 0; inner *= axes[along].count) {
    if (!is_gapless(*this, along, inner)) return false;
  }
  return true;
}

bool strided_layout::has_shape_of(const strided_layout& other) const noexcept {
  bool is_alike = width == other.width && rank == other.rank;
  for (std::size_t along = 0; is_alike && along < rank; ++along) {
    const std::span<const run> own = runs_along(along);
    const std::span<const run> theirs = other.runs_along(along);
    is_alike = axes[along].count == other.axes[along].count &&
               (own.empty() || theirs.empty() || std::ranges::equal(own, theirs, {}, &run::count, &run::count));
  }
  return is_alike;
}

strided_layout strided_layout::packed(std::uint64_t start) const noexcept {
  strided_layout dense{start, width, rank, axes};
  std::size_t inner = width;
  for (std::size_t along = rank; along-- != 0; inner *= axes[along].count) dense.axes[along].pitch = inner;
  return dense;
}

strided_layout strided_layout::slice(std::uint64_t first, std::uint64_t count) const {
  if (rank == 0) return {offset + first, count};
  strided_layout part = *this;
  part.axes[0].count = count;
  if (runs_along(0).empty()) {
    part.offset += first * axes[0].pitch;
    return part;
  }
  part.runs[0].clear();
  for (const run& each : runs[0]) {
    const std::uint64_t skipped = std::min(first, each.count);
    const std::uint64_t taken = std::min(count, each.count - skipped);
    if (taken != 0) part.runs[0].push_back({each.start + skipped * axes[0].pitch, taken});
    first -= skipped;
    count -= taken;
  }
  return part;
}

void copy_strided(const std::byte* from, const strided_layout& source, std::byte* to,
                  const strided_layout& destination) noexcept {
  if (source.rank != 0) {
    const auto copy = [](strided_bytes read, strided_bytes written)
                          __attribute__((always_inline)) { copy_block(read, written); };
    block_walker(source, destination, copy).walk(const_cast<std::byte*>(from), to);
  } else if (source.width != 0) {
    std::memmove(to + destination.offset, from + source.offset, source.width);
  }
}

std::vector<std::pair<strided_bytes, strided_bytes>> blocks_of_copy(std::byte* from, const strided_layout& source,
                                                                    std::byte* to, const strided_layout& destination) {
  std::vector<std::pair<strided_bytes, strided_bytes>> blocks;
  const auto add = [&](const strided_bytes& read, const strided_bytes& written) { blocks.emplace_back(read, written); };
  block_walker(source, destination, add).walk(from, to);
  return blocks;
}

}  // namespace ferry::detail
