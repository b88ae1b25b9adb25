#include "device/kernel/failure.hpp"

#include "base/text.hpp"

#include <ferry/fail.hpp>

#include <mutex>

namespace ferry::detail {

std::string describe(const kernel_site& site) {
  const std::string_view function = site.function;
  if (site.line == 0) return site.function;  // A graph's loop has a name, and no place.
  const bool is_nameless = function.empty() || function == "operator()";
  return concat(is_nameless ? "a lambda" : function, " (", base_name(site.file), ":", site.line, ")");
}

error failure_error(const kernel_site& site, std::string_view text, std::size_t index) {
  return make_error(text, ", at index ", index, " of the kernel in ", describe(site));
}

void kernel_failure::record(const char* text, std::size_t index) {
  if (index > index_.load(std::memory_order_relaxed)) return;
  std::string copied = text;  // Not under the lock: an emulated GPU abandons a kernel that has a fault here.
  const std::lock_guard lock(lock_);
  if (has_failed_ && index >= index_) return;
  text_ = std::move(copied);
  index_ = index;
  has_failed_ = true;
}

void record_failure_on_cpu(const char* text, std::size_t index) {
  auto* const failure = static_cast<kernel_failure*>(this_thread_context().kernel_failure);
  if (failure == nullptr) throw make_error(text, ", at index ", index);
  failure->record(text, index);
}

}  // namespace ferry::detail
