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

named_rows rows_through(const array_block& block, const inspection_plan& wanted, number_format format,
                        std::size_t rows) {
  const mapping marks = map_zeroes((rows / word_bits + 1) * sizeof(std::uint64_t));
  auto* const words = marks.as<std::uint64_t>();
  named_rows found;
  index_interval all{};
  for (const index_set& entries : wanted.entries) {
    std::size_t lowest = rows;
    std::size_t highest = 0;
    for_each_entry(block, entries, format, [&lowest, &highest, words, rows](std::size_t row) {
      if (row >= rows) return;
      lowest = std::min(lowest, row);
      highest = std::max(highest, row);
      const std::uint64_t bit = std::uint64_t{1} << (row % word_bits);
      if ((words[row / word_bits] & bit) == 0) words[row / word_bits] |= bit;
    });
    found.by_layer.push_back(lowest < rows ? index_interval{lowest, highest + 1} : index_interval{});
    all = hull_of(all, found.by_layer.back());
  }
  found.all = runs_of_bits(words, {all.begin / word_bits, all.end / word_bits + 1});
  return found;
}

/// Sets `flaw` if the starts go down, or lie outside the array.
named_rows rows_between(const member_plan& plan, const inspection_plan& wanted, const array_block& block,
                        std::string& flaw) {
  const loop_description& loop = plan.loop;
  const footprint& used = loop.footprints[wanted.footprint];
  const footprint& starts = loop.footprints[used.indices];
  const std::size_t rows = used.slice.extent(0);
  named_rows found;
  std::size_t index = plan.part[0].begin;
  for (const index_set& entries : wanted.entries) {
    const std::size_t first = index;
    index_interval named{};
    for_each_entry(block, entries, starts.numbers, [&](std::size_t start) {
      if (flaw.empty() && (start > rows || start < named.end)) {
        flaw = concat("the footprint ", loop.spell(used), " of the loop ", loop.name,
                      " is wrong: ", describe_element(block.shape->name, {&index, 1}), " is ",
                      static_cast<std::ptrdiff_t>(start),
                      start > rows ? concat(", and ", loop.arrays[used.array].name, " has an extent of ", rows)
                                   : concat(", after ", named.end),
                      ". The starts must not go down, and must lie between 0 and that array's extent");
      }
      if (index++ == first) named.begin = start;
      named.end = start;
    });
    if (!flaw.empty()) return {};
    --index;  // A layer's last start is the next one's first.
    found.by_layer.push_back(named);
    found.all.append(named);
  }
  return found;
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
      found.rows.push_back(rows_through(blocks[indices.array], each, indices.numbers, used.slice.extent(0)));
    }
    if (each.entries.size() != layer_count(plan.part)) found.rows.back().by_layer.clear();
  }
  return found;
}

}  // namespace ferry::detail
