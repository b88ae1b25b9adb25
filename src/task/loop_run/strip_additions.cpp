#include "task/loop_run/strip_additions.hpp"

#include <algorithm>
#include <utility>

namespace ferry::detail {

strip_additions::strip_additions(const member_plan& plan, const strip& own, std::span<const array_block> blocks,
                                 std::vector<placed_view> plain_views)
    : views(std::move(plain_views)) {
  for (std::size_t array = 0; array < blocks.size(); ++array) {
    if (plan.loop.accumulates(array)) kept_.emplace_back(plan, array, blocks[array]);
  }
  for_each_accumulator(plan.loop, views, [&](const footprint& used, placed_view& view) {
    std::ranges::find(kept_, used.array, &kept_additions::array)->redirect(view, own.in_place[used.array]);
  });
}

void strip_additions::pass_on(contributions& to) {
  for (kept_additions& each : kept_) each.pass_on(to.sink_for(each.array));
}

strip_additions::kept_additions::kept_additions(const member_plan& plan, std::size_t number, const array_block& block)
    : array(number), block_(block) {
  if (!is_table(plan.loop, array)) return;
  table_bounds_ = plan.arrays[array].reach.front();
  table_ = map_zeroes(table_bounds_.size() * block.shape->element_size);
}

void strip_additions::kept_additions::redirect(placed_view& placed, index_interval in_place) noexcept {
  if (table_.data() == nullptr) {
    placed.rules = rules_for(block_, in_place, *this);
  } else {
    placed.data = table_.data();
    placed.offset -= static_cast<std::ptrdiff_t>(table_bounds_.begin);
  }
}

void strip_additions::kept_additions::add(void* element, const void* amount) {
  const bytes_view address = std::as_bytes(std::span(&element, 1));
  const bytes_view value(static_cast<const std::byte*>(amount), block_.shape->element_size);
  log_.insert(log_.end(), address.begin(), address.end());
  log_.insert(log_.end(), value.begin(), value.end());
}

void strip_additions::kept_additions::pass_on(contribution_sink& to) {
  const std::size_t size = block_.shape->element_size;
  for (std::size_t entry = 0; entry < log_.size(); entry += sizeof(void*) + size) {
    to.add(from_bytes<void*>(&log_[entry]), &log_[entry + sizeof(void*)]);
  }
  log_.clear();
  for (std::size_t element = 0; element < table_bounds_.size(); ++element) {
    const std::span sum(table_.data() + element * size, size);
    take_sum(sum, [&] { to.add(block_.data + (table_bounds_.begin + element) * size, sum.data()); });
  }
}

}  // namespace ferry::detail
