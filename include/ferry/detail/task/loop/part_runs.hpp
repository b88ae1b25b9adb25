// Runs one part of a graph's loop, on a CPU or a device.
#pragma once

#include <ferry/detail/task/loop/checked_run.hpp>
#include <ferry/detail/task/loop/incoming_loop.hpp>
#include <ferry/detail/task/loop/kernel_caller.hpp>
#include <ferry/detail/task/loop/loop_messages.hpp>
#include <ferry/parallel.hpp>
#include <ferry/scratch.hpp>

#include <cstddef>
#include <cstring>
#include <type_traits>
#include <utility>

namespace ferry::detail {

inline namespace FERRY_DETAIL_COMPILED_FOR {

/// Starts kernels on the devices that this file is compiled for.
struct device_launcher {
  static constexpr std::uint8_t kinds = 1U << static_cast<unsigned>(device::emulated)
#if defined(__CUDACC__)
                                        | 1U << static_cast<unsigned>(device::cuda)
#endif
      ;

  template <class Indices, class Kernel>
  static void launch(const kernel_site& site, const Indices& indices, const Kernel& kernel) {
#if defined(__CUDACC__)
    if (running_device() == device::cuda) return for_on_cuda(site, indices, kernel);
#endif
    for_on_emulated(site, indices, kernel);
  }
};

}  // namespace FERRY_DETAIL_COMPILED_FOR

/// Each index is one word of one element.
struct word_copy {
  FERRY_KERNEL void operator()(std::size_t i) const {
    const std::size_t in_block = of.positions[i / words] * words + i % words;
    const std::size_t word_size = of.element_size / words;
    if (word_size == sizeof(std::uint32_t)) {
      copy(reinterpret_cast<std::uint32_t*>(of.block)[in_block], reinterpret_cast<std::uint32_t*>(of.packed)[i]);
    } else {
      copy(of.block[in_block], of.packed[i]);
    }
  }

  template <class Word>
  FERRY_KERNEL void copy(Word& in_block, Word& packed) const {
    if (of.gathers) {
      packed = in_block;
    } else {
      in_block = packed;
    }
  }

  element_copy of;
  std::size_t words;
};

template <class Launcher>
void copy_elements_on_device(const element_copy& wanted) {
  const std::size_t words = wanted.element_size % 4 == 0 ? wanted.element_size / 4 : wanted.element_size;
  Launcher::launch({"the packing of a loop's data", "", 0}, shape<1>(wanted.count * words), word_copy{wanted, words});
}

/// Has `body(part)` called for the items, on the target's cores unless the loop is serial.
template <class Body>
void share_out(const incoming_loop& loop, std::size_t items, const Body& body) {
  run_parts(loop.site, {loop.is_serial ? 1 : items, loop.indices->size()},
            [&](loop_part part) { body(loop.is_serial ? loop_part{0, items} : part); });
}

/// What a loop does with its kernel, if it is no reduction.
template <std::size_t Rank>
struct each_index {
  using result = void;

  static constexpr bool suits_gpus = true;

  explicit each_index(incoming_loop& /*loop*/) noexcept {}
  void fold(incoming_loop& /*loop*/) const noexcept {}

  /// `IsIndependent` lets the compiler run several indices at once, which those that add to an array are not.
  template <bool IsIndependent, class Kernel>
  void run(incoming_loop& loop, const Kernel& kernel) const {
    const range<Rank> indices = range_of<Rank>(*loop.indices);
    share_out(loop, indices.size(), [&](loop_part part) { run_rows<IsIndependent>(kernel, indices, part); });
  }

  template <class Launcher, class Kernel>
  void launch(incoming_loop& loop, const Kernel& kernel) const {
    Launcher::launch(loop.site, range_of<Rank>(*loop.indices), kernel);
  }

 private:
  /// All in one function, so that little is left to set up for each row.
  template <bool IsIndependent, class Kernel>
  [[gnu::flatten]] static void run_rows(const Kernel& shared, const range<Rank>& indices, loop_part part) {
    held_locally<Kernel> kernel = shared;
    for_each_row(indices, part, [&](std::size_t begin, std::size_t end, auto... outer) {
      if constexpr (IsIndependent) {
        run_row(kernel, begin, end, outer...);
      } else {
        for (std::size_t i = begin; i < end; ++i) kernel(outer..., i);
      }
    });
  }
};

/// The indices of one leaf of a reduction. It serves as a range does.
template <std::size_t Rank>
struct leaf_range {
  FERRY_KERNEL static constexpr std::size_t rank() noexcept { return Rank; }
  [[nodiscard]] FERRY_KERNEL std::size_t begin(std::size_t axis) const noexcept { return begins[axis]; }
  [[nodiscard]] FERRY_KERNEL std::size_t extent(std::size_t axis) const noexcept { return ends[axis] - begins[axis]; }

  [[nodiscard]] FERRY_KERNEL std::size_t size() const noexcept {
    std::size_t product = 1;
    for (std::size_t axis = 0; axis < Rank; ++axis) product *= extent(axis);
    return product;
  }

  /// Calls the kernel for the index that is number `flat`, row by row.
  template <std::size_t Axis = Rank - 1, class Kernel, class... Inner>
  [[nodiscard]] FERRY_KERNEL auto call(const Kernel& kernel, std::size_t flat, Inner... inner) const {
    if constexpr (Axis == 0) {
      return kernel(begins[0] + flat, inner...);
    } else {
      return call<Axis - 1>(kernel, flat / extent(Axis), begins[Axis] + flat % extent(Axis), inner...);
    }
  }

  std::size_t begins[Rank];
  std::size_t ends[Rank];
};

/// The leaves of one part, row by row.
template <std::size_t Rank>
class leaf_grid {
 public:
  leaf_grid(const box& indices, const reduction_tree& tree) noexcept {
    for (std::size_t axis = 0; axis < Rank; ++axis) {
      part_.begins[axis] = indices[axis].begin;
      part_.ends[axis] = indices[axis].end;
      grain_[axis] = tree.grain[axis];
      first_[axis] = indices[axis].begin / grain_[axis];
      counts_[axis] = (indices[axis].end - 1) / grain_[axis] + 1 - first_[axis];
    }
  }

  FERRY_KERNEL leaf_range<Rank> operator[](std::size_t number) const noexcept {
    leaf_range<Rank> leaf = part_;
    for (std::size_t axis = Rank; axis-- != 0;) {
      const std::size_t start = (first_[axis] + (axis == 0 ? number : number % counts_[axis])) * grain_[axis];
      if (axis != 0) number /= counts_[axis];
      if (start > leaf.begins[axis]) leaf.begins[axis] = start;
      if (start + grain_[axis] < leaf.ends[axis]) leaf.ends[axis] = start + grain_[axis];
    }
    return leaf;
  }

 private:
  leaf_range<Rank> part_{};
  std::size_t grain_[Rank]{};
  std::size_t first_[Rank]{};
  std::size_t counts_[Rank]{};
};

/// On a device, each leaf has a number of lanes. This folds a lane's indices, or the lanes of a leaf.
template <std::size_t Rank, class T, class Operator, bool Commutes, class Kernel>
struct lane_fold {
  FERRY_KERNEL void operator()(std::size_t leaf, std::size_t lane) const {
    const leaf_range<Rank> indices = leaves[leaf];
    const std::size_t size = indices.size();
    const std::size_t share = (size - 1) / lanes + 1;
    const std::size_t end = Commutes || (lane + 1) * share > size ? size : (lane + 1) * share;
    T total = identity;
    for (std::size_t flat = Commutes ? lane : lane * share; flat < end; flat += Commutes ? lanes : 1) {
      total = static_cast<T>(combine(total, static_cast<T>(indices.call(kernel, flat))));
    }
    lane_totals[leaf * lanes + lane] = total;
  }

  FERRY_KERNEL void operator()(std::size_t leaf) const {
    T total = identity;
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      total = static_cast<T>(combine(total, lane_totals[leaf * lanes + lane]));
    }
    leaf_totals[leaf] = total;
  }

  leaf_grid<Rank> leaves;
  std::size_t lanes;
  T* lane_totals;
  T* leaf_totals;
  T identity;
  kernel_caller<Operator> combine;
  Kernel kernel;
};

/// What a reduction does with its kernel.
template <std::size_t Rank, class T, class Operator, bool Commutes>
class reduction_of {
 public:
  using result = T;

  static constexpr bool suits_gpus = std::is_class_v<Operator> && std::is_trivially_copyable_v<Operator>;

  static void send(outgoing_loop& loop, const T& identity, const Operator& combine) {
    static_cast<void>(code_of(combine));  // Throws if it cannot be sent.
    loop.identity = std::as_bytes(std::span(&identity, 1));
    loop.commutes = Commutes;
    loop.values.put(&identity, sizeof(T));
    if constexpr (std::is_pointer_v<Operator>) write_value(loop.values, combine);
    write_callable(loop.values, combine);
  }

  explicit reduction_of(incoming_loop& loop)
      : identity_(from_bytes<T>(loop.arguments.take(sizeof(T)))), combine_(read_operator(loop)) {}

  void fold(incoming_loop& loop) const { loop.tree->fold(combine_bytes, this); }

  template <bool IsIndependent, class Kernel>
  void run(incoming_loop& loop, const Kernel& kernel) const {
    const leaf_grid<Rank> leaves(*loop.indices, *loop.tree);
    const std::span<std::byte> values = loop.tree->leaf_values();
    share_out(loop, values.size() / sizeof(T), [&](loop_part part) {
      for (std::size_t number = part.begin; number < part.end; ++number) {
        const leaf_range<Rank> leaf = leaves[number];
        T total = identity_;
        for_each_row(leaf, {0, leaf.size()}, [&](std::size_t begin, std::size_t end, auto... outer) {
          total = fold_row<Commutes>(total, identity_, combine_, kernel, begin, end, outer...);
        });
        std::memcpy(&values[number * sizeof(T)], &total, sizeof(T));
      }
    });
  }

  template <class Launcher, class Kernel>
  void launch(incoming_loop& loop, const Kernel& kernel) const {
    constexpr std::size_t most_lanes = 256;
    constexpr std::size_t least_per_lane = 8;
    std::size_t leaf_size = 1;
    for (std::size_t axis = 0; axis < Rank; ++axis) leaf_size *= loop.tree->grain[axis];
    const std::size_t lanes = leaf_size / least_per_lane < most_lanes ? leaf_size / least_per_lane + 1 : most_lanes;
    const std::span<std::byte> values = loop.tree->leaf_values();
    const std::size_t count = values.size() / sizeof(T);

    const scratch<T> lane_totals(count * lanes);
    const scratch<T> leaf_totals(count);
    const lane_fold<Rank, T, Operator, Commutes, Kernel> work{{*loop.indices, *loop.tree},
                                                              lanes,
                                                              lane_totals.span().data(),
                                                              leaf_totals.span().data(),
                                                              identity_,
                                                              {combine_},
                                                              kernel};
    Launcher::launch(loop.site, shape<2>(count, lanes), work);
    Launcher::launch(loop.site, shape<1>(count), work);
    fetch_view({reinterpret_cast<std::byte*>(work.leaf_totals), values.size()}, values.data());
  }

 private:
  static Operator read_operator(incoming_loop& loop) {
    if constexpr (std::is_pointer_v<Operator>) {
      return read_value<Operator>(loop.arguments);
    } else {
      return read_callable<Operator>(loop);
    }
  }

  static void combine_bytes(const void* operation, std::byte* left, const std::byte* right) {
    const auto& combine = static_cast<const reduction_of*>(operation)->combine_;
    const T total = static_cast<T>(combine(from_bytes<T>(left), from_bytes<T>(right)));
    std::memcpy(left, &total, sizeof(T));
  }

  T identity_;
  Operator combine_;
};

}  // namespace ferry::detail
