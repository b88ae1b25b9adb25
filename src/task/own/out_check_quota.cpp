#include "task/own/out_check_quota.hpp"

#include "task/plan/array_record.hpp"
#include "task/run/out_check.hpp"

#include <ferry/detail/message/values.hpp>

namespace ferry::detail {
namespace {

bool is_out_slice(const use& used) noexcept { return used.writes && !used.reads && used.where.size() != 0; }

}  // namespace

bool out_check_quota::count(const step& task) noexcept {
  std::size_t bytes = 0;
  for (const use& used : task.uses) bytes += is_out_slice(used) ? used.array->bytes_of(used.where) : 0;
  if (bytes == 0) return false;
  ++runs_;
  bytes_ += bytes;
  return true;
}

void put_out_check(record_batch& orders, const step& task, std::string name) {
  out_check_order order{std::move(name), {}};
  for (std::size_t view = 0; view < task.uses.size(); ++view) {
    const use& used = task.uses[view];
    if (is_out_slice(used)) order.slices.push_back({view, used.array->name, used.array->rank, used.where.begin});
  }
  memory_writer out;
  write_value(out, order);
  orders.put_bytes(out.data(), out.size());
}

}  // namespace ferry::detail
