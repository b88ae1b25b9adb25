#include "task/loop/layers.hpp"

#include <algorithm>

namespace ferry::detail {
namespace {

index_set elements_of_layer(const loop_description& loop, const footprint& used, const box& part,
                            const named_rows& rows, std::size_t layer) {
  const index_interval named = rows.by_layer.empty() ? rows.all.bounds() : rows.by_layer[layer];
  return loop.elements_of(used, indices_of_layers(part, {layer, layer + 1}), index_set(named));
}

}  // namespace

std::size_t layer_count(const box& part) noexcept {
  constexpr std::size_t least_indices = 256;
  constexpr std::size_t most_layers = 256;
  if (part.empty()) return 0;
  return std::clamp<std::size_t>(part.size() / least_indices, 1, std::min(most_layers, part.extent(0)));
}

box indices_of_layers(const box& part, index_interval layers) noexcept {
  const std::size_t count = layer_count(part);
  const auto start_of = [&](std::size_t layer) {
    return part[0].begin + part.extent(0) / count * layer + part.extent(0) % count * layer / count;
  };
  box indices = part;
  indices[0] = {start_of(layers.begin), start_of(layers.end)};
  return indices;
}

std::vector<index_interval> reach_by_layer(const loop_description& loop, const footprint& used, const box& part,
                                           const named_rows& rows) {
  std::vector<index_interval> reach(layer_count(part));
  for (std::size_t layer = 0; layer < reach.size(); ++layer) {
    reach[layer] = elements_of_layer(loop, used, part, rows, layer).bounds();
  }
  return reach;
}

std::vector<index_set> entries_by_layer(const loop_description& loop, const footprint& indices, const box& part,
                                        const named_rows& rows) {
  const index_set all = loop.elements_of(indices, part, rows.all);
  if (indices.kind == footprint_kind::through) return {all};  // Its layers are known only roughly.
  std::vector<index_set> entries;
  std::size_t total = 0;
  for (std::size_t layer = 0; layer < layer_count(part); ++layer) {
    total += entries.emplace_back(elements_of_layer(loop, indices, part, rows, layer)).size();
  }
  if (total > 2 * all.size()) return {all};  // Most would be read again and again.
  return entries;
}

}  // namespace ferry::detail
