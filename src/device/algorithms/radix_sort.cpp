// A stable radix sort that starts with the highest digit, so that all but its first pass work in the cache. Each pass
// takes its digit from the range that its keys really span.
#include <ferry/detail/device/cpu_sort.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <limits>
#include <numeric>
#include <span>

namespace ferry::detail {
namespace {

/// A key of any type of that size.
template <class Bits>
struct [[gnu::may_alias]] untyped_key {
  Bits bits;
};

template <class Bits>
constexpr Bits top_bit = Bits{1} << (8 * sizeof(Bits) - 1);

// A ranking maps the bits of a key to an unsigned number with the same order.

template <class Bits>
struct integer_ranking {
  Bits operator()(Bits key) const noexcept { return key ^ sign_bit; }

  Bits sign_bit;  ///< 0 for unsigned keys.
};

template <class Bits>
struct floating_ranking {
  /// The magnitude is added to the middle of the range, or taken from it, so both zeros have one rank.
  Bits operator()(Bits key) const noexcept {
    const Bits all_if_negative = Bits{0} - (key >> (8 * sizeof(Bits) - 1));
    return top_bit<Bits> + (((key & ~top_bit<Bits>)^all_if_negative) - all_if_negative);
  }
};

struct rank_bounds {
  void include(rank_bounds other) noexcept {
    lowest = std::min(lowest, other.lowest);
    highest = std::max(highest, other.highest);
  }

  std::uint64_t lowest = std::numeric_limits<std::uint64_t>::max();
  std::uint64_t highest = 0;
};

/// Cuts some ranks into at most `2^bits` buckets of one width.
struct radix_digit {
  radix_digit(rank_bounds bounds, unsigned bits) noexcept
      : lowest(bounds.lowest),
        shift(std::max(static_cast<unsigned>(std::bit_width(bounds.highest - lowest)), bits) - bits),
        buckets((*this)(bounds.highest) + 1) {}

  std::size_t operator()(std::uint64_t rank) const noexcept { return (rank - lowest) >> shift; }

  /// Whether the keys of a bucket are all equal.
  [[nodiscard]] bool is_last() const noexcept { return shift == 0; }

  std::uint64_t lowest;
  unsigned shift;
  std::size_t buckets;
};

constexpr std::size_t longest_insertion_sort = 24;

constexpr std::size_t length_of(loop_part part) noexcept { return part.end - part.begin; }

/// Calls `function(item)` for each item, on all cores. Together they handle that many elements.
template <class Function>
void for_each_item(const kernel_site& site, std::size_t items, std::size_t elements, const Function& function) {
  run_parts(site, {items, elements}, [&](loop_part part) {
    for (std::size_t item = part.begin; item < part.end; ++item) function(item);
  });
}

/// Nearly equal pieces of a part, which are long enough to be worth a table of counts each.
class radix_chunks {
 public:
  explicit radix_chunks(loop_part whole) noexcept
      : whole_(whole), count_(std::clamp<std::size_t>(length_of(whole) >> 15U, 1, most)) {}

  static constexpr std::size_t most = 128;

  [[nodiscard]] std::size_t count() const noexcept { return count_; }
  loop_part operator[](std::size_t chunk) const noexcept { return {start_of(chunk), start_of(chunk + 1)}; }

 private:
  [[nodiscard]] std::size_t start_of(std::size_t chunk) const noexcept {
    return whole_.begin + length_of(whole_) * chunk / count_;
  }

  loop_part whole_;
  std::size_t count_;
};

/// Each pass moves a part from one pair of arrays to the other. It ends in the given pair, wherever it starts.
template <class Bits, class Ranking, std::size_t ValueSize>
class radix_sorter {
 public:
  using arrays = sort_arrays<untyped_key<Bits>, ValueSize>;

  radix_sorter(const kernel_site& site, const radix_job& job, Ranking ranking) noexcept
      : site_(site),
        given_{static_cast<untyped_key<Bits>*>(job.keys), static_cast<std::byte*>(job.values)},
        count_(job.count),
        longest_serial_(std::clamp<std::size_t>(job.count / 64, 1U << 16U, 1U << 31U)),
        ranking_(ranking) {}

  void sort() const {
    if (count_ <= longest_insertion_sort) return finish_by_insertion(given_, {0, count_});
    const spare_arrays<untyped_key<Bits>, ValueSize> spare(count_);
    if (count_ <= longest_serial_) return sort_serially(given_, spare.get(), {0, count_});
    sort_in_parallel(given_, spare.get(), {0, count_});
  }

 private:
  [[nodiscard]] rank_bounds bounds_of(arrays from, loop_part part) const noexcept {
    Bits lowest = std::numeric_limits<Bits>::max();
    Bits highest = 0;
    for (std::size_t i = part.begin; i < part.end; ++i) {
      const Bits rank = ranking_(from.keys[i].bits);
      lowest = std::min(lowest, rank);
      highest = std::max(highest, rank);
    }
    return {lowest, highest};
  }

  template <class Count>
  void count_digits(arrays from, loop_part part, radix_digit digit, Count* counts) const noexcept {
    const Ranking ranking = ranking_;
    std::fill_n(counts, digit.buckets, 0);
    for (std::size_t i = part.begin; i < part.end; ++i) ++counts[digit(ranking(from.keys[i].bits))];
  }

  /// `places` count from `origin`. They go from the start of each bucket to its end.
  template <class Count>
  void scatter(arrays from, arrays to, loop_part part, radix_digit digit, std::size_t origin,
               Count* places) const noexcept {
    const Ranking ranking = ranking_;
    for (std::size_t i = part.begin; i < part.end; ++i) {
      const auto item = from.get(i);
      to.put(origin + places[digit(ranking(item.key.bits))]++, item);
    }
  }

  void finish_by_insertion(arrays from, loop_part part) const noexcept {
    insertion_sort(from, given_, part, [ranking = ranking_](untyped_key<Bits> first, untyped_key<Bits> second) {
      return ranking(first.bits) < ranking(second.bits);
    });
  }

  /// With about as many buckets as keys, an insertion sort of all the short buckets together has little to move.
  void sort_serially(arrays from, arrays to, loop_part part) const noexcept {
    constexpr unsigned most_bits = 12;
    if (length_of(part) <= longest_insertion_sort) return finish_by_insertion(from, part);
    const radix_digit digit(bounds_of(from, part),
                            std::min(static_cast<unsigned>(std::bit_width(length_of(part))) + 1, most_bits));
    if (digit.buckets == 1) return from.copy_to(given_, part);

    std::array<std::uint32_t, 1U << most_bits> room;
    const std::span places(room.data(), digit.buckets);
    count_digits(from, part, digit, places.data());
    std::exclusive_scan(places.begin(), places.end(), places.begin(), 0U);
    scatter(from, to, part, digit, part.begin, places.data());
    if (digit.is_last()) return to.copy_to(given_, part);

    std::size_t finished = part.begin;
    loop_part bucket{part.begin, part.begin};
    for (const std::size_t end : places) {
      bucket = {bucket.end, part.begin + end};
      if (length_of(bucket) <= longest_insertion_sort) continue;
      finish_by_insertion(to, {finished, bucket.begin});
      sort_serially(to, from, bucket);
      finished = bucket.end;
    }
    finish_by_insertion(to, {finished, part.end});
  }

  void sort_in_parallel(arrays from, arrays to, loop_part part) const {
    constexpr unsigned bits = 11;
    const radix_chunks chunks(part);
    const auto for_each_chunk = [&](const auto& function) {
      for_each_item(site_, chunks.count(), length_of(part), function);
    };
    const auto finish_by_copying = [&](arrays sorted) {
      for_each_chunk([&](std::size_t chunk) { sorted.copy_to(given_, chunks[chunk]); });
    };

    std::array<rank_bounds, radix_chunks::most> bounds;
    for_each_chunk([&](std::size_t chunk) { bounds[chunk] = bounds_of(from, chunks[chunk]); });
    for (const rank_bounds each : bounds) bounds[0].include(each);
    const radix_digit digit(bounds[0], bits);
    if (digit.buckets == 1) return finish_by_copying(from);

    const scratch<std::size_t> table(chunks.count() << bits);
    const auto row = [&](std::size_t chunk) { return &table.span()[chunk << bits]; };
    for_each_chunk([&](std::size_t chunk) { count_digits(from, chunks[chunk], digit, row(chunk)); });
    std::size_t place = part.begin;
    for (std::size_t bucket = 0; bucket < digit.buckets; ++bucket) {
      for (std::size_t chunk = 0; chunk < chunks.count(); ++chunk) place += std::exchange(row(chunk)[bucket], place);
    }
    for_each_chunk([&](std::size_t chunk) { scatter(from, to, chunks[chunk], digit, 0, row(chunk)); });
    if (digit.is_last()) return finish_by_copying(to);
    sort_buckets(to, from, part.begin, {row(chunks.count() - 1), digit.buckets});
  }

  /// The short ones side by side, and then each long one on all cores.
  void sort_buckets(arrays from, arrays to, std::size_t begin, std::span<const std::size_t> ends) const {
    const auto bucket_at = [&](std::size_t i) { return loop_part{i == 0 ? begin : ends[i - 1], ends[i]}; };
    for_each_item(site_, ends.size(), ends.back() - begin, [&](std::size_t i) {
      if (length_of(bucket_at(i)) <= longest_serial_) sort_serially(from, to, bucket_at(i));
    });
    for (std::size_t i = 0; i < ends.size(); ++i) {
      if (length_of(bucket_at(i)) > longest_serial_) sort_in_parallel(from, to, bucket_at(i));
    }
  }

  const kernel_site& site_;
  arrays given_;
  std::size_t count_;
  std::size_t longest_serial_;
  Ranking ranking_;
};

template <class Bits, std::size_t ValueSize>
void sort_keys_as(const kernel_site& site, const radix_job& job) {
  if constexpr (sizeof(Bits) >= sizeof(float)) {
    if (job.kind == key_kind::floating)
      return radix_sorter<Bits, floating_ranking<Bits>, ValueSize>(site, job, {}).sort();
  }
  const Bits sign_bit = job.kind == key_kind::signed_integer ? top_bit<Bits> : Bits{0};
  radix_sorter<Bits, integer_ranking<Bits>, ValueSize>(site, job, {sign_bit}).sort();
}

template <std::size_t ValueSize>
void sort_with_values(const kernel_site& site, const radix_job& job) {
  switch (job.key_size) {
    case 1:
      return sort_keys_as<std::uint8_t, ValueSize>(site, job);
    case 2:
      return sort_keys_as<std::uint16_t, ValueSize>(site, job);
    case 4:
      return sort_keys_as<std::uint32_t, ValueSize>(site, job);
    default:
      return sort_keys_as<std::uint64_t, ValueSize>(site, job);
  }
}

/// Moves the places of the values with the keys, and then gathers the values.
template <class Place>
void sort_by_places(const kernel_site& site, const radix_job& job) {
  const std::size_t size = job.value_size;
  auto* const values = static_cast<std::byte*>(job.values);
  const scratch<Place> room_for_places(job.count);
  const scratch<std::byte> room_for_values(job.count * size);
  Place* const places = room_for_places.span().data();
  std::byte* const unsorted = room_for_values.span().data();
  const radix_chunks chunks({0, job.count});

  for_each_item(site, chunks.count(), job.count, [=](std::size_t chunk) {
    const loop_part part = chunks[chunk];
    std::iota(places + part.begin, places + part.end, static_cast<Place>(part.begin));
    std::memcpy(unsorted + part.begin * size, values + part.begin * size, length_of(part) * size);
  });
  sort_with_values<sizeof(Place)>(site, {job.keys, job.key_size, job.kind, places, sizeof(Place), job.count});
  for_each_item(site, chunks.count(), job.count, [=](std::size_t chunk) {
    const loop_part part = chunks[chunk];
    for (std::size_t i = part.begin; i < part.end; ++i)
      std::memcpy(values + i * size, unsorted + places[i] * size, size);
  });
}

}  // namespace

void radix_sort(const kernel_site& site, const radix_job& job) {
  if (job.value_size == 0) return sort_with_values<0>(site, job);
  if (job.value_size == 4) return sort_with_values<4>(site, job);
  if (job.value_size == 8) return sort_with_values<8>(site, job);
  if (job.count <= std::numeric_limits<std::uint32_t>::max()) return sort_by_places<std::uint32_t>(site, job);
  sort_by_places<std::uint64_t>(site, job);
}

}  // namespace ferry::detail
