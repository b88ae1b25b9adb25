// `sort` on a CPU: the library's radix sort for numbers, and a merge sort for other keys.
#pragma once

#include <ferry/detail/device/cpu_loops.hpp>
#include <ferry/detail/device/kernel_site.hpp>
#include <ferry/scratch.hpp>

#include <cstddef>
#include <cstring>
#include <span>
#include <type_traits>
#include <utility>

namespace ferry::detail {

/// The values of a sort that has none.
struct no_sort_value {};

template <class Value>
inline constexpr std::size_t value_size = std::is_same_v<Value, no_sort_value> ? 0 : sizeof(Value);

template <class Key>
concept is_radix_key = std::is_arithmetic_v<Key> && sizeof(Key) <= 8;

enum class key_kind : unsigned char { unsigned_integer, signed_integer, floating };

struct radix_job {
  void* keys;
  std::size_t key_size;
  key_kind kind;
  void* values;
  std::size_t value_size;  ///< 0 for none.
  std::size_t count;
};

void radix_sort(const kernel_site& site, const radix_job& job);

template <is_radix_key Key, class Value>
radix_job radix_job_for(std::span<Key> keys, Value* values) noexcept {
  constexpr key_kind integer = std::is_signed_v<Key> ? key_kind::signed_integer : key_kind::unsigned_integer;
  constexpr key_kind kind = std::is_floating_point_v<Key> ? key_kind::floating : integer;
  return {keys.data(), sizeof(Key), kind, values, value_size<Value>, keys.size()};
}

/// Keys, each with the bytes of a value.
template <class Key, std::size_t ValueSize>
struct sort_arrays {
  struct item {
    Key key;
    std::byte value[ValueSize == 0 ? 1 : ValueSize];
  };

  [[nodiscard]] item get(std::size_t i) const noexcept {
    item found{keys[i], {}};
    if constexpr (ValueSize != 0) std::memcpy(found.value, values + i * ValueSize, ValueSize);
    return found;
  }

  void put(std::size_t i, const item& given) const noexcept {
    keys[i] = given.key;
    if constexpr (ValueSize != 0) std::memcpy(values + i * ValueSize, given.value, ValueSize);
  }

  void copy_to(sort_arrays to, loop_part part) const noexcept {
    const std::size_t count = part.end - part.begin;
    if (to.keys == keys) return;
    std::memcpy(static_cast<void*>(to.keys + part.begin), keys + part.begin, count * sizeof(Key));
    if constexpr (ValueSize != 0) {
      std::memcpy(to.values + part.begin * ValueSize, values + part.begin * ValueSize, count * ValueSize);
    }
  }

  Key* keys;
  std::byte* values;
};

/// The second pair of arrays, between which and the first a sort moves the items.
template <class Key, std::size_t ValueSize>
class spare_arrays {
 public:
  explicit spare_arrays(std::size_t count) : keys_(count), values_(count * ValueSize) {}

  [[nodiscard]] sort_arrays<Key, ValueSize> get() const noexcept {
    return {keys_.span().data(), values_.span().data()};
  }

 private:
  scratch<Key> keys_;
  scratch<std::byte> values_;
};

/// `from` may be `to`.
template <class Arrays, class Less>
void insertion_sort(Arrays from, Arrays to, loop_part part, Less less) {
  for (std::size_t i = part.begin; i < part.end; ++i) {
    const auto item = from.get(i);
    std::size_t place = i;
    for (; place > part.begin && less(item.key, to.keys[place - 1]); --place) to.put(place, to.get(place - 1));
    to.put(place, item);
  }
}

/// `<`, with the NaNs of a `long double` where the radix sort puts those of a `double`.
struct key_less {
  template <class Key>
  bool operator()(const Key& first, const Key& second) const {
    if constexpr (std::is_same_v<Key, long double>) {
      if (end_for(first) != end_for(second)) return end_for(first) < end_for(second);
    }
    return static_cast<bool>(first < second);
  }

  static int end_for(long double key) noexcept {
    if (__builtin_isnan(key) == 0) return 0;
    return __builtin_copysignl(1, key) < 0 ? -1 : 1;
  }
};

/// Merges two sorted runs into `to`, from `place` on.
template <class Arrays>
void merge_runs(Arrays from, loop_part left, loop_part right, Arrays to, std::size_t place) {
  while (left.begin < left.end && right.begin < right.end) {
    const bool takes_right = key_less{}(from.keys[right.begin], from.keys[left.begin]);
    to.put(place++, from.get(takes_right ? right.begin : left.begin));
    right.begin += static_cast<std::size_t>(takes_right);
    left.begin += static_cast<std::size_t>(!takes_right);
  }
  for (std::size_t i = left.begin; i < left.end; ++i) to.put(place++, from.get(i));
  for (std::size_t i = right.begin; i < right.end; ++i) to.put(place++, from.get(i));
}

/// Sorts a part of `given` into `to`. One of `to` and `other` is `given`, and the other is spare.
template <class Arrays>
void merge_sort_serially(Arrays given, Arrays to, Arrays other, loop_part part) {
  constexpr std::size_t longest_insertion = 12;
  if (part.end - part.begin <= longest_insertion) return insertion_sort(given, to, part, key_less{});
  const std::size_t middle = part.begin + (part.end - part.begin) / 2;
  merge_sort_serially(given, other, to, {part.begin, middle});
  merge_sort_serially(given, other, to, {middle, part.end});
  merge_runs(other, {part.begin, middle}, {middle, part.end}, to, part.begin);
}

/// Takes from the fronts of two sorted runs the `count` items that come first, or all that they have.
template <class Key>
std::pair<loop_part, loop_part> take_first(const Key* keys, loop_part& left, loop_part& right, std::size_t count) {
  const std::size_t in_left = left.end - left.begin;
  const std::size_t in_right = right.end - right.begin;
  if (count > in_left + in_right) count = in_left + in_right;
  std::size_t low = count > in_right ? count - in_right : 0;
  std::size_t high = count < in_left ? count : in_left;
  while (low < high) {
    const std::size_t middle = low + (high - low) / 2;
    if (key_less{}(keys[right.begin + count - middle - 1], keys[left.begin + middle])) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  left.begin += low;
  right.begin += count - low;
  return {{left.begin - low, left.begin}, {right.begin - (count - low), right.begin}};
}

/// Sorts tiles, and then merges runs of twice the length in each round, a tile of the result at a time.
template <class Key, std::size_t ValueSize>
void merge_sort(const kernel_site& site, sort_arrays<Key, ValueSize> given, std::size_t count) {
  constexpr std::size_t tile_size = 4096;
  struct tile_source {
    loop_part left;
    loop_part right;
  };
  const auto run_at = [count](std::size_t begin, std::size_t length) {
    return loop_part{begin < count ? begin : count, begin + length < count ? begin + length : count};
  };
  const std::size_t tiles = (count + tile_size - 1) / tile_size;
  const spare_arrays<Key, ValueSize> spare(count);
  const scratch<tile_source> room(tiles);
  const std::span<tile_source> sources = room.span();

  sort_arrays<Key, ValueSize> sorted = given;
  sort_arrays<Key, ValueSize> other = spare.get();
  for (std::size_t length = tile_size; length < count; length *= 2) std::swap(sorted, other);  // To end in `given`.
  run_parts(site, {tiles, count}, [&](loop_part part) {
    for (std::size_t tile = part.begin; tile < part.end; ++tile) {
      merge_sort_serially(given, sorted, other, run_at(tile * tile_size, tile_size));
    }
  });

  for (std::size_t length = tile_size; length < count; length *= 2) {
    run_parts(site, {1, tiles}, [&](loop_part /*all*/) {  // A kernel, since `<` may call `fail`.
      tile_source rest{};
      for (std::size_t begin = 0; begin < count; begin += tile_size) {
        if (begin % (2 * length) == 0) rest = {run_at(begin, length), run_at(begin + length, length)};
        const auto [left, right] = take_first(sorted.keys, rest.left, rest.right, tile_size);
        sources[begin / tile_size] = {left, right};
      }
    });
    run_parts(site, {tiles, count}, [&](loop_part part) {
      for (std::size_t tile = part.begin; tile < part.end; ++tile) {
        merge_runs(sorted, sources[tile].left, sources[tile].right, other, tile * tile_size);
      }
    });
    std::swap(sorted, other);
  }
}

template <class Key, class Value>
sort_arrays<Key, value_size<Value>> arrays_of(std::span<Key> keys, Value* values) noexcept {
  return {keys.data(), reinterpret_cast<std::byte*>(values)};
}

template <class Key, class Value>
void sort_on_cpu(const kernel_site& site, std::span<Key> keys, Value* values) {
  if (keys.empty()) return;
  const kernel_scope traced(site);
  if constexpr (is_radix_key<Key>) {
    radix_sort(site, radix_job_for(keys, values));
  } else {
    merge_sort(site, arrays_of(keys, values), keys.size());
  }
}

}  // namespace ferry::detail
