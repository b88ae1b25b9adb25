#include "task/run/device_copies.hpp"

#include "task/run/memory_view.hpp"

#include <ferry/detail/runtime/completion.hpp>

#include <deque>
#include <vector>

namespace ferry::detail {

void copy_and_wait(std::span<const copy_step> steps, accelerator* from, accelerator* to) {
  accelerator& hardware = *accelerator::current();
  std::deque<completion> copies;
  for (const auto& [source, destination] : steps) {
    hardware.copy(source, from, destination, to, [&copied = copies.emplace_back()](const std::exception_ptr& error) {
      copied.error = error;
      copied.complete();
    });
  }
  for (completion& each : copies) each.wait();  // None may outlive `copies`, though one has failed.
  for (completion& each : copies) each.collect();
}

void fetch_view(const task_view& from, std::byte* to) {
  const strided_layout rows = layout_of_rows(0, from.width, from.axes);
  const std::vector<copy_step> steps = blocks_of_copy(from.data, rows, to, rows.packed());
  if (!steps.empty()) accelerator::current()->wait_for_kernels();
  copy_and_wait(steps, accelerator::current(), nullptr);
}

void store_view(const std::byte* from, const task_view& to) {
  const strided_layout rows = layout_of_rows(0, to.width, to.axes);
  const std::vector<copy_step> steps = blocks_of_copy(const_cast<std::byte*>(from), rows.packed(), to.data, rows);
  if (!steps.empty()) accelerator::current()->wait_for_kernels();
  copy_and_wait(steps, nullptr, accelerator::current());
}

}  // namespace ferry::detail
