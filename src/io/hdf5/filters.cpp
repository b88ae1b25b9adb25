#include "io/hdf5/filters.hpp"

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

/// h5py's third setting is the size of a chunk. Other filters may have added a little.
std::size_t undo_lzf(unsigned flags, std::size_t setting_count, const unsigned* settings, std::size_t size,
                     std::size_t* capacity, void** buffer) {
  if ((flags & H5Z_FLAG_REVERSE) == 0 || setting_count < 3) return 0;
  const std::size_t room = std::size_t{settings[2]} + 64;
  void* output = hdf5().allocate_memory(room, false);
  if (output == nullptr) return 0;
  const std::size_t made =
      decompress_lzf({static_cast<const std::uint8_t*>(*buffer), size}, {static_cast<std::uint8_t*>(output), room});
  if (made != 0) {
    std::swap(output, *buffer);
    *capacity = room;
  }
  hdf5().free_memory(output);
  return made;
}

}  // namespace

void require_filters(hid_t creation) {
  const hdf5_library& h5 = hdf5();
  const auto count = static_cast<unsigned>(checked(h5.Pget_nfilters(creation)));
  for (unsigned place = 0; place < count; ++place) {
    std::array<char, 32> name{};
    const H5Z_filter_t filter =
        checked(h5.Pget_filter2(creation, place, nullptr, nullptr, nullptr, name.size() - 1, name.data(), nullptr));
    if (h5.Zfilter_avail(filter) > 0) continue;
    if (filter != lzf_filter) {
      throw file_fault("it is compressed with the filter ", filter, " (", as_valid_utf8(name.data()),
                       "), which HDF5 lacks here. Put its plug-in in HDF5_PLUGIN_PATH");
    }
    const H5Z_class2_t decoder{H5Z_CLASS_T_VERS, lzf_filter, 0, 1, "lzf", nullptr, nullptr, undo_lzf};
    checked(h5.Zregister(&decoder));
  }
}

}  // namespace ferry::detail
