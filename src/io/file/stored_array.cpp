#include "io/file/stored_array.hpp"

#include <algorithm>
#include <cstring>
#include <limits>

namespace ferry::detail {
namespace {

/// Empty if a file's elements cannot have that type.
std::string cpp_name(number_type type) {
  if (type.kind == 'b') return "bool";
  if (type.kind == 'f') return type.size == 4 ? "float" : type.size == 8 ? "double" : "";
  if (type.kind == 'c') {
    const std::string part = cpp_name({'f', type.size / 2});
    return part.empty() ? part : concat("std::complex<", part, ">");
  }
  return std::has_single_bit(type.size) && type.size <= 8 ? concat("std::", numpy_name(type), "_t") : "";
}

void check_type(number_type found, number_type wanted) {
  if (found == wanted) return;
  const std::string fitting = cpp_name(found);
  throw file_fault("its element type is ", numpy_name(found), ", not ", numpy_name(wanted), ". ",
                   fitting.empty() ? "Convert it, as with NumPy's astype" : concat("Use load<", fitting, ">"));
}

std::string how_to_load(std::size_t rank) {
  if (rank == 0 || rank > box::max_rank) return concat("Reshape it to 1 to ", box::max_rank, " dimensions");
  if (rank <= point_rank) return concat("Use load<T, ", rank, ">");
  return concat("Use a graph's load<T, ", rank, ">, or reshape it: a global array has 1 to ", point_rank,
                " dimensions");
}

void check_rank(const std::vector<std::uint64_t>& extents, std::size_t rank) {
  if (extents.size() == rank) return;
  throw file_fault("it has the shape ", describe_shape(extents), ", so its rank is ", extents.size(), ", not ", rank,
                   ". ", how_to_load(extents.size()));
}

std::uint64_t byte_count(const stored_array& found) {
  std::uint64_t bytes = found.type.size;
  for (const std::uint64_t extent : found.extents) {
    if (extent > std::numeric_limits<std::int64_t>::max() / bytes) {
      throw file_fault("its header is damaged: no file can have the shape ", describe_shape(found.extents),
                       ". Write the file again");
    }
    bytes *= std::max<std::uint64_t>(extent, 1);
  }
  return std::count(found.extents.begin(), found.extents.end(), 0) == 0 ? bytes : 0;
}

template <class Word, class Swap>
void swap_each(std::span<std::byte> elements, Swap swapped) noexcept {
  for (std::size_t at = 0; at < elements.size(); at += sizeof(Word)) {
    const Word word = swapped(from_bytes<Word>(elements.data() + at));
    std::memcpy(elements.data() + at, &word, sizeof word);
  }
}

}  // namespace

std::string numpy_name(number_type type) {
  if (type.kind == 'b') return "bool";
  const char* const family = type.kind == 'i'   ? "int"
                             : type.kind == 'u' ? "uint"
                             : type.kind == 'f' ? "float"
                                                : "complex";
  return concat(family, std::uint64_t{type.size} * 8);
}

std::string describe_shape(const std::vector<std::uint64_t>& extents) {
  std::string listed;
  for (const std::uint64_t extent : extents) listed += concat(listed.empty() ? "" : ", ", extent);
  return concat("(", listed, ")");
}

void check_stored_array(const stored_array& found, number_type type, std::size_t rank, std::uint64_t file_size) {
  check_type(found.type, type);
  check_rank(found.extents, rank);
  const std::uint64_t needed = byte_count(found);
  const std::uint64_t present = file_size - std::min(file_size, found.storage.offset);
  if (!found.storage.needs_hdf5 && needed > present) {
    throw file_fault("it is truncated: the shape ", describe_shape(found.extents), " needs ", needed, " bytes, and ",
                     present, " are there. Copy or write the file again");
  }
}

void make_native(std::span<std::byte> elements, number_type type, bool is_swapped) noexcept {
  if (type.kind == 'b') {  // NumPy takes any other byte than 0 for true, and C++ does not.
    for (std::byte& each : elements) each = each != std::byte{0} ? std::byte{1} : std::byte{0};
  }
  if (!is_swapped) return;
  const std::size_t word_size = type.kind == 'c' ? type.size / 2 : type.size;
  if (word_size == 2) swap_each<std::uint16_t>(elements, [](std::uint16_t word) { return __builtin_bswap16(word); });
  if (word_size == 4) swap_each<std::uint32_t>(elements, [](std::uint32_t word) { return __builtin_bswap32(word); });
  if (word_size == 8) swap_each<std::uint64_t>(elements, [](std::uint64_t word) { return __builtin_bswap64(word); });
}

}  // namespace ferry::detail
