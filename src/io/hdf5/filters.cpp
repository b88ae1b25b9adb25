// The filters of datasets, and ferry's own LZF.
#include "io/hdf5/datasets.hpp"

#include <algorithm>
#include <array>
#include <cstring>

namespace ferry::detail {
namespace {

constexpr H5Z_filter_t lzf_filter = 32000;

/// Returns how many bytes it has made, or 0 if the input is damaged.
///
/// A byte below 32 stands before that many literal bytes and one more. Any other repeats earlier output: its top three
/// bits give the length, with the next byte added if they are all set, and the rest and one more byte how far back.
std::size_t decompress_lzf(std::span<const std::uint8_t> in, std::span<std::uint8_t> out) noexcept {
  std::size_t made = 0;
  for (std::size_t at = 0; at < in.size();) {
    const std::size_t control = in[at++];
    if (control < 32) {
      const std::size_t length = control + 1;
      if (length > in.size() - at || length > out.size() - made) return 0;
      std::memcpy(&out[made], &in[at], length);
      at += length;
      made += length;
      continue;
    }
    const bool is_long = control >> 5U == 7;
    if (in.size() - at < (is_long ? 2U : 1U)) return 0;
    const std::size_t length = (control >> 5U) + 2 + (is_long ? in[at++] : 0U);
    const std::size_t distance = ((control & 31U) << 8U | in[at++]) + 1;
    if (distance > made || length > out.size() - made) return 0;
    for (const std::size_t end = made + length; made < end; ++made) out[made] = out[made - distance];
  }
  return made;
}

/// Repeats from the last place at which three bytes had the same hash.
std::vector<std::uint8_t> compress_lzf(std::span<const std::uint8_t> in) {
  constexpr std::size_t most_literals = 32;
  constexpr std::size_t longest = 264;
  constexpr std::size_t farthest = 8192;
  std::vector<std::uint8_t> out;
  const auto put = [&out](std::size_t byte) { out.push_back(static_cast<std::uint8_t>(byte)); };
  std::size_t written = 0;
  const auto put_literals_before = [&](std::size_t end) {
    while (written < end) {
      const std::size_t count = std::min(end - written, most_literals);
      put(count - 1);
      for (const std::uint8_t each : in.subspan(written, count)) put(each);
      written += count;
    }
  };
  std::vector<std::size_t> last_seen(std::size_t{1} << 13U);
  for (std::size_t at = 0; at + 3 <= in.size(); at = std::max(at + 1, written)) {
    const std::uint32_t three = in[at] * 65536U + in[at + 1] * 256U + in[at + 2];
    const std::size_t earlier = std::exchange(last_seen[three * 2654435761U >> 19U], at);
    if (earlier == at || at - earlier > farthest) continue;
    std::size_t length = 0;
    while (length < std::min(longest, in.size() - at) && in[earlier + length] == in[at + length]) ++length;
    if (length < 3) continue;
    put_literals_before(at);
    const std::size_t back = at - earlier - 1;
    put(std::min<std::size_t>(length - 2, 7) << 5U | back >> 8U);
    if (length >= 9) put(length - 9);
    put(back);
    written += length;
  }
  put_literals_before(in.size());
  return out;
}

/// h5py's third setting is the size of a chunk. It is a hint: other filters add to it, and the type may have changed.
std::vector<std::uint8_t> undo_lzf(std::span<const std::uint8_t> in, std::span<const unsigned> settings) {
  constexpr std::size_t best_ratio = 88;
  const std::size_t hint = settings.size() >= 3 ? std::size_t{settings[2]} + 64 : 0;
  std::vector<std::uint8_t> out;
  for (const std::size_t room : {std::min(hint, in.size() * best_ratio), in.size() * best_ratio}) {
    out.resize(room);
    out.resize(decompress_lzf(in, out));
    if (!out.empty()) break;
  }
  return out;
}

/// Returns 0 if it fails. HDF5 then stores a chunk as it is, which suits one that does not shrink.
std::size_t run_lzf(unsigned flags, std::size_t setting_count, const unsigned* settings, std::size_t size,
                    std::size_t* capacity, void** buffer) try {
  const std::span in(static_cast<const std::uint8_t*>(*buffer), size);
  const bool undoes = (flags & H5Z_FLAG_REVERSE) != 0;
  const std::vector<std::uint8_t> out = undoes ? undo_lzf(in, {settings, setting_count}) : compress_lzf(in);
  if (out.empty() || (!undoes && out.size() >= size && (flags & H5Z_FLAG_OPTIONAL) != 0)) return 0;
  void* const output = hdf5().allocate_memory(out.size(), false);
  if (output == nullptr) return 0;
  std::memcpy(output, out.data(), out.size());
  hdf5().free_memory(std::exchange(*buffer, output));
  *capacity = out.size();
  return out.size();
} catch (const std::bad_alloc&) {
  return 0;
}

struct named_filter {
  H5Z_filter_t number;
  std::string name;
};

std::vector<named_filter> filters_of(hid_t dataset) {
  const hdf5_handle creation(hdf5().Dget_create_plist(dataset));
  std::vector<named_filter> found;
  const auto count = static_cast<unsigned>(checked(hdf5().Pget_nfilters(creation)));
  for (unsigned place = 0; place < count; ++place) {
    std::array<char, 32> name{};
    const H5Z_filter_t number =
        checked(hdf5().Pget_filter2(creation, place, nullptr, nullptr, nullptr, name.size() - 1, name.data(), nullptr));
    found.push_back({number, as_valid_utf8(name.data())});
  }
  return found;
}

}  // namespace

void require_filters(hid_t dataset) {
  for (const named_filter& filter : filters_of(dataset)) {
    if (hdf5().Zfilter_avail(filter.number) > 0) continue;
    if (filter.number != lzf_filter) {
      throw file_fault("it is compressed with the filter ", filter.number, " (", filter.name,
                       "), which HDF5 lacks here. Put its plug-in in HDF5_PLUGIN_PATH");
    }
    const H5Z_class2_t lzf{H5Z_CLASS_T_VERS, lzf_filter, 1, 1, "lzf", nullptr, nullptr, run_lzf};
    checked(hdf5().Zregister(&lzf));
  }
}

void check_filters_are_exact(hid_t dataset) {
  constexpr H5Z_filter_t zfp = 32013;
  constexpr H5Z_filter_t sz = 32017;
  constexpr H5Z_filter_t sz3 = 32024;
  for (const auto& [number, name] : filters_of(dataset)) {
    if (number != H5Z_FILTER_SCALEOFFSET && number != zfp && number != sz && number != sz3) continue;
    throw file_fault("its filter ", name, " may round the values. Choose another name, or delete the dataset");
  }
}

}  // namespace ferry::detail
