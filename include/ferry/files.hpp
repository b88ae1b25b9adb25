// Global arrays in NumPy's .npy files and, with a dataset's name, in HDF5 files.
//
// The targets read and write side by side, so all of them must see the file. The saves and loads of a process happen in
// the order in which it asks for them. Failures throw `ferry::error`.
#pragma once

#include <ferry/detail/io/array_files.hpp>
#include <ferry/future.hpp>
#include <ferry/global_array.hpp>

#include <string>
#include <type_traits>
#include <vector>

namespace ferry {
namespace detail {

template <class T>
array_file file_of(const std::string& path, std::optional<std::string> dataset = {}) {
  return {path, std::move(dataset), number_type_of<std::remove_const_t<T>>()};
}

}  // namespace detail

/// Writes an array or a slice, and returns when it is on the disk. It follows this thread's earlier calls and copies
/// that write the array; nothing else may write to it meanwhile.
/// The file changes in one step, so a save that fails or is killed leaves the previous content whole.
template <class T, std::size_t Rank>
void save(const std::string& path, const global_span<T, Rank>& array) {
  detail::save_array(detail::file_of<T>(path), detail::global_access::view_of(array));
}

/// The same for a dataset such as "fields/pressure". The rest of the file stays, as do the dataset's attributes,
/// chunks, filters and dimension scales.
template <class T, std::size_t Rank>
void save(const std::string& path, const std::string& dataset, const global_span<T, Rank>& array) {
  detail::save_array(detail::file_of<T>(path, dataset), detail::global_access::view_of(array));
}

/// Copies the array within its targets' memory, and returns: the array is then yours to change. The copy is saved
/// while the targets compute. Dropping the future does not wait, but the end of the runtime does.
template <class T, std::size_t Rank>
future<void> save_async(const std::string& path, const global_span<T, Rank>& array) {
  detail::completion* const saved = detail::start_save(detail::file_of<T>(path), detail::global_access::view_of(array));
  return detail::future_access::make<void>(saved, detail::take_reply<void>);
}

template <class T, std::size_t Rank>
future<void> save_async(const std::string& path, const std::string& dataset, const global_span<T, Rank>& array) {
  detail::completion* const saved =
      detail::start_save(detail::file_of<T>(path, dataset), detail::global_access::view_of(array));
  return detail::future_access::make<void>(saved, detail::take_reply<void>);
}

/// A new array with a file's extents and elements, on any targets and in any layout. The file must hold `T`s, in either
/// byte order, and have `Rank` dimensions. A packed netCDF variable loads as its `float` or `double` values.
template <class T, std::size_t Rank = 1>
global_array<T, Rank> load(const std::string& path, const std::vector<target>& targets,
                           const layout<Rank>& spread = {}) {
  return detail::global_array_access::own<T, Rank>(
      detail::load_array(detail::file_of<T>(path), targets, detail::array_request::of<T>(spread)));
}

template <class T, std::size_t Rank = 1>
global_array<T, Rank> load(const std::string& path, const std::string& dataset, const std::vector<target>& targets,
                           const layout<Rank>& spread = {}) {
  return detail::global_array_access::own<T, Rank>(
      detail::load_array(detail::file_of<T>(path, dataset), targets, detail::array_request::of<T>(spread)));
}

}  // namespace ferry
