#include "task/loop_run/inspection.hpp"

#include "base/text.hpp"

#include <algorithm>
#include <bit>

namespace ferry::detail {
namespace {

constexpr std::size_t word_bits = 64;

template <class Visitor>
void for_each_entry(const array_block& block, const index_set& entries, number_format format, Visitor visit) {
  for (const index_interval& run : entries.runs())
    for_each_integer(block.address_of(run.begin), run.size(), format, visit);
}

index_set runs_of_bits(const std::uint64_t* words, index_interval used_words) {
  index_set found;
  for (std::size_t word = used_words.begin; word < used_words.end; ++word) {
    std::size_t start = word * word_bits;
    for (std::uint64_t left = words[word]; left != 0;) {
      const auto zeroes = static_cast<unsigned>(std::countr_zero(left));
      const auto ones = static_cast<unsigned>(std::countr_one(left >> zeroes));
      found.append({start + zeroes, start + zeroes + ones});
      start += zeroes + ones;
      left = zeroes + ones == word_bits ? 0 : left >> (zeroes + ones);
    }
  }
  return found;
}

index_set rows_through(const array_block& block, const index_set& entries, number_format format, std::size_t rows) {
  const mapping marks = map_zeroes((rows / word_bits + 1) * sizeof(std::uint64_t));
  auto* const words = marks.as<std::uint64_t>();
  index_interval named{rows, 0};
  for_each_entry(block, entries, format, [&named, words, rows](std::size_t row) {
    if (row >= rows) return;
    const std::uint64_t bit = std::uint64_t{1} << (row % word_bits);
    if ((words[row / word_bits] & bit) != 0) return;
    words[row / word_bits] |= bit;
    named = {std::min(named.begin, row), std::max(named.end, row)};
  });
  return runs_of_bits(words, {named.begin / word_bits, named.end / word_bits + 1});
}

/// Sets `flaw` if the starts go down, or lie outside the array.
index_set rows_between(const member_plan& plan, const inspection_plan& wanted, const array_block& block,
                       std::string& flaw) {
  const loop_description& loop = plan.loop;
  const footprint& used = loop.footprints[wanted.footprint];
  const footprint& starts = loop.footprints[used.indices];
  const std::size_t rows = used.slice.extent(0);
  std::size_t index = plan.part[0].begin;
  index_interval all{};
  for_each_entry(block, wanted.entries, starts.numbers, [&](std::size_t start) {
    if (flaw.empty() && (start > rows || start < all.end)) {
      flaw = concat("the footprint ", loop.spell(used), " of the loop ", loop.name,
                    " is wrong: ", describe_element(block.shape->name, {&index, 1}), " is ",
                    static_cast<std::ptrdiff_t>(start),
                    start > rows ? concat(", and ", loop.arrays[used.array].name, " has an extent of ", rows)
                                 : concat(", after ", all.end),
                    ". The starts must not go down, and must lie between 0 and that array's extent");
    }
    if (index++ == plan.part[0].begin) all.begin = start;
    all.end = start;
  });
  return flaw.empty() ? index_set(all) : index_set();
}

}  // namespace

inspection_result inspect(const member_plan& plan, std::span<const array_block> blocks) {
  inspection_result found;
  for (const inspection_plan& each : plan.inspections) {
    const footprint& used = plan.loop.footprints[each.footprint];
    const footprint& indices = plan.loop.footprints[used.indices];
    if (used.kind == footprint_kind::between) {
      found.rows.push_back(rows_between(plan, each, blocks[indices.array], found.flaw));
    } else {
      found.rows.push_back(rows_through(blocks[indices.array], each.entries, indices.numbers, used.slice.extent(0)));
    }
  }
  return found;
}

}  // namespace ferry::detail
