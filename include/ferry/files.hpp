// Global arrays, and those of graphs, in NumPy's .npy files and, with a dataset's name, in HDF5 files.
//
// The targets read and write side by side, so all of them must see the file. The saves and loads of a process happen in
// the order in which it asks for them. Failures throw `ferry::error`.
#pragma once

#include <ferry/detail/io/array_files.hpp>
#include <ferry/future.hpp>
#include <ferry/global_array.hpp>
#include <ferry/graph.hpp>

#include <array>
#include <string>
#include <type_traits>
#include <vector>

namespace ferry {
namespace detail {

template <class T>
array_file file_of(const std::string& path, std::optional<std::string> dataset = {}) {
  return {path, std::move(dataset), number_type_of<std::remove_const_t<T>>()};
}

template <class T, std::size_t Rank>
struct array_loader<array<T, Rank>> {
  template <class... Dataset>
  static array<T, Rank> load(graph_holder* graph, const std::string& path, const Dataset&... dataset) {
    std::array<std::size_t, Rank> extents{};
    shared_handle loaded = load_array(file_of<T>(path, dataset...), graph, extents);
    return array_access::make<T>(std::move(loaded), extents);
  }
};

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

/// For a graph's array or a slice. It waits for the graph's tasks and loops so far, and returns once the targets have
/// written the elements: the array is then yours to change. The future is ready when the file is on the disk, and has
/// any poison of the elements.
template <class T, std::size_t Rank>
future<void> save_async(const std::string& path, const array<T, Rank>& part) {
  detail::completion* const saved = detail::start_save(detail::file_of<T>(path), detail::array_access::part_of(part));
  return detail::future_access::make<void>(saved, detail::take_reply<void>);
}

template <class T, std::size_t Rank>
future<void> save_async(const std::string& path, const std::string& dataset, const array<T, Rank>& part) {
  detail::completion* const saved =
      detail::start_save(detail::file_of<T>(path, dataset), detail::array_access::part_of(part));
  return detail::future_access::make<void>(saved, detail::take_reply<void>);
}

/// The same, but returns when the file is on the disk. It throws any poison, and the file then stays as it was.
template <class T, std::size_t Rank>
void save(const std::string& path, const array<T, Rank>& part) {
  save_async(path, part).get();
}

template <class T, std::size_t Rank>
void save(const std::string& path, const std::string& dataset, const array<T, Rank>& part) {
  save_async(path, dataset, part).get();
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
