#include <ferry/detail/device/algorithm_arguments.hpp>

#include "base/text.hpp"
#include "device/kernel/failure.hpp"

#include <cstdint>

namespace ferry::detail {

void require_apart_or_in_place(const algorithm_call& call, const untyped_span& first, const untyped_span& second) {
  const auto starts_in = [](const untyped_span& one, const untyped_span& other) {
    const auto offset = reinterpret_cast<std::uintptr_t>(one.data) - reinterpret_cast<std::uintptr_t>(other.data);
    return one.count != 0 && offset < other.count * other.element_size;
  };
  const bool is_in_place = first.data == second.data && first.element_size == second.element_size;
  if (is_in_place || (!starts_in(first, second) && !starts_in(second, first))) return;
  throw make_error("the spans of ", call.name, " in ", describe(call.site),
                   " overlap without being the same. Pass one span twice, or two that lie apart");
}

void require_matching(const algorithm_call& call, const untyped_span& first, const untyped_span& second) {
  if (first.count != second.count) {
    throw make_error("the spans of ", call.name, " in ", describe(call.site), " differ in size: they have ",
                     first.count, " and ", second.count, " elements. Cut the longer one with first(n)");
  }
  require_apart_or_in_place(call, first, second);
}

void throw_too_many_kept(const kernel_site& site, std::size_t kept, std::size_t room) {
  throw make_error("copy_if in ", describe(site), " keeps ", kept, " elements, and its second span has room for ", room,
                   ". Make that longer; the size of the first is always enough");
}

void throw_container_on_gpu(const kernel_site& site) {
  throw make_error("the scan, sort or copy_if in ", describe(site),
                   " runs on a GPU, and is given a container or an array, whose elements are in CPU memory. Pass a "
                   "std::span parameter of the call, or the span() of a ferry::scratch");
}

void throw_elements_unfit_for_gpu(const kernel_site& site) {
  throw make_error("the scan, sort or copy_if in ", describe(site),
                   " cannot run on a GPU, where elements must be trivially copyable, have a default constructor and at "
                   "most ",
                   gpu_max_result_size, " bytes, and not be long double. Use a plain struct of numbers, or indices");
}

void throw_too_long_for_cub(const kernel_site& site, std::size_t count) {
  throw make_error("the scan, sort or copy_if in ", describe(site), " has ", count,
                   " elements, and the CUB of this CUDA takes fewer than 2^31. Compile with CUDA 12.9 or later, or "
                   "work on the data in parts");
}

}  // namespace ferry::detail
