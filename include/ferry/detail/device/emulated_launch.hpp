// `parallel_for` and `parallel_reduce` as kernels of an emulated GPU.
#pragma once

#include <ferry/detail/device/cpu_loops.hpp>
#include <ferry/detail/device/kernel_site.hpp>
#include <ferry/detail/device/nvcc_closure.hpp>
#include <ferry/detail/device/running_device.hpp>

#include <cstddef>
#include <type_traits>

namespace ferry::detail {

struct emulated_thread;

/// One kernel, with its types erased. The device runs each item several times, and keeps the effects of one.
struct emulated_job {
  kernel_site site;
  std::size_t items;
  bool continues_last = false;  ///< It is a further step of the last kernel, and is not traced.
  bool has_groups = false;      ///< Each item is one.
  std::size_t scratch_bytes = 0;

  const void* work = nullptr;  ///< On the heap. The device owns it.
  std::size_t work_size = 0;   ///< 0 if its bytes do not tell what it captures.
  void (*run)(const void* work, std::size_t item, emulated_thread& thread) = nullptr;
  void (*destroy)(const void* work) = nullptr;
};

inline constexpr std::size_t emulated_reduction_leaves = 1024;

// On the emulated GPU that this thread serves.

void queue_emulated_job(const emulated_job& job);

/// Device memory for `emulated_reduction_leaves` results of that size.
void* emulated_result_memory(std::size_t size);

/// Runs the queued kernels, and copies the start of that memory.
void read_emulated_result(void* to, std::size_t size);

/// Queues `work(item)`, or `work(item, thread)` for a group, for each item.
template <class Work>
void launch_on_emulated(emulated_job job, const Work& work) {
  job.work = new Work(work);
  job.work_size = may_hold_wrapper<Work> ? 0 : sizeof(Work);
  job.destroy = [](const void* erased) { delete static_cast<const Work*>(erased); };
  job.run = [](const void* erased, std::size_t item, [[maybe_unused]] emulated_thread& thread) {
    if constexpr (std::is_invocable_v<const Work&, std::size_t>) {
      (*static_cast<const Work*>(erased))(item);
    } else {
      (*static_cast<const Work*>(erased))(item, thread);
    }
  };
  queue_emulated_job(job);
}

template <class Indices, class Kernel>
struct emulated_loop {
  decltype(auto) operator()(std::size_t flat) const { return visit_index<Indices::rank()>(indices, flat, kernel); }

  Indices indices;
  Kernel kernel;
};

/// The function object that the CPU calls for a kernel or an operator.
template <class Function>
using closure_type = std::remove_cvref_t<decltype(closure_in(std::declval<const Function&>()))>;

template <class... Functions>
concept are_function_objects = ((std::is_class_v<Functions> && std::is_copy_constructible_v<Functions>) && ...);

template <class Indices, class Kernel>
[[gnu::cold]] void for_on_emulated(const kernel_site& site, const Indices& indices, const Kernel& kernel) {
  if constexpr (!are_function_objects<Kernel>) {
    throw_unfit_for_gpu(site, gpu_misfit::function);
  } else if (indices.size() != 0) {
    refuse_containers(site, captures_of(kernel));
    const emulated_loop<Indices, closure_type<Kernel>> loop{indices, closure_in(kernel)};
    launch_on_emulated({site, indices.size()}, loop);
  }
}

/// Each item folds one run of values into its total.
template <class T, class Operator, class Values>
struct emulated_fold {
  void operator()(std::size_t item) const {
    const std::size_t end = count - item * run_length < run_length ? count : (item + 1) * run_length;
    T total = identity;
    for (std::size_t i = item * run_length; i < end; ++i) {
      total = static_cast<T>(combine(total, static_cast<T>(values(i))));
    }
    construct_copy<T>(totals + item, total);
  }

  std::size_t count;
  std::size_t run_length;
  T* totals;
  T identity;
  Operator combine;
  Values values;
};

template <class T>
struct stored_values {
  const T& operator()(std::size_t i) const { return first[i]; }

  const T* first;
};

template <class Indices, class T, class Operator, class Kernel>
[[gnu::cold]] T reduce_on_emulated(const kernel_site& site, const Indices& indices, const T& identity,
                                   const Operator& combine, const Kernel& kernel) {
  if constexpr (!are_function_objects<Kernel, Operator>) {
    throw_unfit_for_gpu(site, gpu_misfit::function);
  } else if constexpr (fits_gpu_reduction<T>) {
    refuse_containers(site, captures_of(kernel));
    T total = identity;
    if (indices.size() == 0) return total;
    const std::size_t run_length = (indices.size() - 1) / emulated_reduction_leaves + 1;
    const std::size_t leaves = (indices.size() - 1) / run_length + 1;
    T* const totals = static_cast<T*>(emulated_result_memory(sizeof(T)));
    using fold_leaves = emulated_fold<T, closure_type<Operator>, emulated_loop<Indices, closure_type<Kernel>>>;
    using fold_root = emulated_fold<T, closure_type<Operator>, stored_values<T>>;
    launch_on_emulated(
        {site, leaves},
        fold_leaves{indices.size(), run_length, totals, identity, closure_in(combine), {indices, closure_in(kernel)}});
    launch_on_emulated({.site = site, .items = 1, .continues_last = true},
                       fold_root{leaves, leaves, totals, identity, closure_in(combine), {totals}});
    read_emulated_result(&total, sizeof total);
    return total;
  } else {
    throw_unfit_for_gpu(site, gpu_misfit::result_type);
  }
}

}  // namespace ferry::detail
