#include "io/npy_header.hpp"

#include <bit>
#include <charconv>

namespace ferry::detail {
namespace {

constexpr char own_byte_order = std::endian::native == std::endian::little ? '<' : '>';

/// Enough of a file's text for a message, with nothing that a terminal would act on.
std::string excerpt_of(std::string_view text) {
  std::string shown(text.substr(0, 24));
  for (char& each : shown) each = each >= ' ' && each <= '~' ? each : '?';
  return concat("\"", shown, "\"");
}

[[noreturn]] void throw_damaged(const std::string& how) {
  throw file_fault("its header is damaged: ", how, ". Write the file again");
}

/// Reads the few Python literals that a header holds.
class literal_reader {
 public:
  explicit literal_reader(std::string_view text) noexcept : rest_(text) {}

  bool accept(std::string_view token) noexcept {
    skip_spaces();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) fail(concat("'", token, "'"));
  }

  void expect_end() {
    skip_spaces();
    if (!rest_.empty()) fail("its end");
  }

  std::string_view string() {
    accept("u");  // Python 2 wrote this prefix, and an L after numbers.
    const char quote = accept("'") ? '\'' : accept("\"") ? '"' : '\0';
    const std::size_t length = rest_.find(quote);
    if (quote == '\0' || length == std::string_view::npos) fail("a string");
    return std::exchange(rest_, rest_.substr(length + 1)).substr(0, length);
  }

  bool boolean() {
    if (accept("True")) return true;
    if (!accept("False")) fail("True or False");
    return false;
  }

  std::vector<std::uint64_t> tuple() {
    constexpr std::size_t most_dimensions = 64;
    std::vector<std::uint64_t> numbers;
    expect("(");
    for_each_item(")", [&] {
      if (numbers.size() == most_dimensions) fail("the end of the shape");
      numbers.push_back(number());
    });
    return numbers;
  }

  /// The last item may have a comma after it too.
  template <class ReadItem>
  void for_each_item(std::string_view closer, ReadItem read_item) {
    while (!accept(closer)) {
      read_item();
      if (!accept(",")) return expect(closer);
    }
  }

 private:
  std::uint64_t number() {
    skip_spaces();
    std::uint64_t value = 0;
    const auto [end, failure] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    if (failure != std::errc{}) fail("an extent");
    rest_.remove_prefix(static_cast<std::size_t>(end - rest_.data()));
    accept("L");
    return value;
  }

  void skip_spaces() noexcept { rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size())); }

  [[noreturn]] void fail(const std::string& expected) const {
    throw_damaged(concat("it has ", excerpt_of(rest_), " in place of ", expected));
  }

  std::string_view rest_;
};

/// One such as '<f8'.
void read_descriptor(literal_reader& in, stored_array& found) {
  if (in.accept("[")) throw file_fault("its elements are records, of a structured type. Save each field on its own");
  const std::string_view whole = in.string();
  const bool has_order = whole.find_first_of("<>|=") == 0;
  const std::string_view code = whole.substr(has_order ? 1 : 0);
  if (code.find_first_of("biufc") == 0) {
    const char* const end = code.data() + code.size();
    found.type.kind = code.front();
    if (std::from_chars(code.data() + 1, end, found.type.size).ptr != end) found.type.size = 0;
  }
  if (found.type.size == 0 || (found.type.kind == 'b' && found.type.size != 1)) {
    throw file_fault("its element type is ", excerpt_of(whole), ", which is no number. Convert it, as with astype");
  }
  found.storage.is_swapped = whole.find_first_of("<>") == 0 && whole.front() != own_byte_order;
}

stored_array read_dictionary(literal_reader in) {
  stored_array found;
  bool has_order = false;
  bool has_shape = false;
  in.expect("{");
  in.for_each_item("}", [&] {
    const std::string_view key = in.string();
    in.expect(":");
    if (key == "descr" && found.type.kind == 0) {
      read_descriptor(in, found);
    } else if (key == "fortran_order" && !std::exchange(has_order, true)) {
      found.storage.is_fortran = in.boolean();
    } else if (key == "shape" && !std::exchange(has_shape, true)) {
      found.extents = in.tuple();
    } else {
      throw_damaged(concat("the key ", excerpt_of(key), " is unknown, or comes twice"));
    }
  });
  in.expect_end();
  if (found.type.kind == 0 || !has_order || !has_shape) throw_damaged("it lacks descr, fortran_order or shape");
  return found;
}

void check_signature(std::string_view start) {
  if (start.empty()) throw file_fault("it is empty. Copy or write the file again");
  if (start.starts_with(npy_signature.substr(0, start.size()))) return;
  if (start.starts_with(hdf5_signature)) throw file_fault("it is an HDF5 file. Name a dataset after the path");
  if (start.starts_with("PK")) throw file_fault("it is a zip archive, such as an .npz. Unzip it, and load one .npy");
  if (start.starts_with("\x1f\x8b")) throw file_fault("it is compressed with gzip. Run gunzip on it");
  throw file_fault("it is not a .npy file: it starts with ", excerpt_of(start), ". Write it with numpy.save");
}

/// The signature, two bytes of version, and the length of the rest.
constexpr std::size_t preamble_size(unsigned version) noexcept { return npy_signature.size() + (version == 1 ? 4 : 6); }

}  // namespace

stored_array parse_npy_header(std::string_view start) {
  check_signature(start);
  const auto byte_at = [start](std::size_t at) -> unsigned {
    if (at >= start.size()) throw file_fault("it is truncated within its header. Copy or write the file again");
    return static_cast<unsigned char>(start[at]);
  };
  const unsigned version = byte_at(npy_signature.size());
  if (const unsigned minor = byte_at(npy_signature.size() + 1); version < 1 || version > 3 || minor != 0) {
    throw file_fault("it has version ", version, ".", minor, " of the .npy format. ferry reads 1.0, 2.0 and 3.0");
  }
  std::size_t length = 0;
  for (std::size_t at = preamble_size(version); at-- != npy_signature.size() + 2;) length = length << 8U | byte_at(at);
  const std::size_t size = preamble_size(version) + length;
  if (size > max_npy_header_size) throw_damaged(concat("it claims to be ", describe_bytes(length), " long"));
  byte_at(size - 1);
  stored_array found = read_dictionary(literal_reader(start.substr(preamble_size(version), length)));
  found.storage.offset = size;
  return found;
}

std::string format_npy_header(number_type type, std::span<const std::size_t> extents) {
  constexpr std::size_t alignment = 64;
  constexpr std::size_t digits_to_grow_to = 21;  // NumPy leaves room, so that tools can append rows.
  std::string shape;
  for (const std::size_t extent : extents) shape += concat(shape.empty() ? "" : ", ", extent);
  const std::string code{type.size == 1 ? '|' : own_byte_order, type.kind};
  std::string text = concat("{'descr': '", code, type.size, "', 'fortran_order': False, 'shape': (", shape,
                            extents.size() == 1 ? "," : "", "), }");
  text.append(digits_to_grow_to - std::to_string(extents.front()).size(), ' ');
  text.append(alignment - (preamble_size(1) + text.size() + 1) % alignment, ' ');
  text += '\n';
  const std::string version_and_length{1, 0, static_cast<char>(text.size()), static_cast<char>(text.size() >> 8U)};
  return concat(npy_signature, version_and_length, text);
}

}  // namespace ferry::detail
