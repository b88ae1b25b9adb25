#include "task/loop/partial_tree.hpp"

#include "task/loop/cut.hpp"

#include <algorithm>
#include <cstring>

namespace ferry::detail {

partial_tree::partial_tree(const loop_description& loop, const box& part) : value_size_(loop.result_size) {
  std::ranges::copy(leaf_grain(loop.indices, loop.commutes), grain);
  const auto tiles_of = [this](box indices) {
    for (std::size_t axis = 0; axis < indices.rank(); ++axis) {
      indices[axis] = {indices[axis].begin / grain[axis], (indices[axis].end - 1) / grain[axis] + 1};
    }
    return indices;
  };
  if (part.empty()) return;
  box all = tiles_of(loop.indices);
  box own = tiles_of(part);
  for (std::size_t axis = 0; axis < all.rank(); ++axis) {
    own[axis] = {own[axis].begin - all[axis].begin, own[axis].end - all[axis].begin};
    all[axis] = {0, all.extent(axis)};
  }
  leaves_ = index_set::of_box(own, all);
  leaf_values_.resize(own.size() * value_size_);
}

void partial_tree::push(subtree added, const std::byte* value, combiner combine, const void* operation) {
  std::size_t end = subtrees_.size();
  subtrees_.resize(end + record_size());
  std::memcpy(&subtrees_[end + sizeof added], value, value_size_);
  for (; end != 0; end -= record_size()) {
    std::byte* const before = &subtrees_[end - record_size()];
    const auto left = from_bytes<subtree>(before);
    const bool are_siblings = left.leaves == added.leaves && (left.first_leaf ^ added.first_leaf) == added.leaves;
    if (!are_siblings) break;
    combine(operation, before + sizeof left, &subtrees_[end + sizeof added]);
    added = {left.first_leaf, 2 * left.leaves};
  }
  std::memcpy(&subtrees_[end], &added, sizeof added);
  subtrees_.resize(end + record_size());
}

void partial_tree::set_shares(std::span<const byte_buffer> shares) {
  gathered_.clear();
  for (const byte_buffer& each : shares) {
    for (std::size_t start = 0; start + record_size() <= each.size(); start += record_size()) {
      gathered_.push_back(each.data() + start);
    }
  }
  std::ranges::sort(gathered_, {}, [](const std::byte* record) { return from_bytes<subtree>(record).first_leaf; });
}

void partial_tree::fold(combiner combine, const void* operation) {
  subtrees_.clear();
  if (gathered_.empty()) {
    const std::byte* value = leaf_values_.data();
    for (const index_interval& run : leaves_.runs()) {
      for (std::size_t leaf = run.begin; leaf != run.end; ++leaf, value += value_size_) {
        push({leaf, 1}, value, combine, operation);
      }
    }
    return;
  }
  for (const std::byte* record : gathered_) {
    push(from_bytes<subtree>(record), record + sizeof(subtree), combine, operation);
  }
  for (std::size_t next = record_size(); next < subtrees_.size(); next += record_size()) {
    combine(operation, &subtrees_[sizeof(subtree)], &subtrees_[next + sizeof(subtree)]);
  }
}

}  // namespace ferry::detail
