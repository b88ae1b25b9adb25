// The kinds of device. Each is described in a folder of its own, and no other file in src/ names it.
#pragma once

#include "device/driver.hpp"

#include <memory>
#include <span>
#include <utility>

namespace ferry::detail {

/// The folder NAME returns one from `NAME_back_end()`, in its back_end.cpp. That file is in every build.
struct back_end {
  device kind;
  const char* name;                     ///< As the enumerator is spelled.
  const char* title;                    ///< As in "CUDA".
  bool copies_between_devices = false;  ///< Those of one process need no stop in the CPU's memory.
  bool suits_gpu_aware_mpi = false;     ///< Such an MPI takes its memory, while one of its devices is current.
  bool runs_loops = false;              ///< `parallel_for` works there, with a kernel that was compiled for it.
  const char* loop_remedy = "";         ///< For the error when it does not.
  std::size_t page_size = 4096;         ///< The unit of `accelerator::take_pages`.

  // Both are null if it is not built in.
  device_survey (*survey)(const options& of_host) = nullptr;
  std::unique_ptr<device_driver> (*open)(int ordinal, device_label label) = nullptr;
};

template <class Driver>
std::unique_ptr<device_driver> open_driver(int ordinal, device_label label) {
  return std::make_unique<Driver>(ordinal, std::move(label));
}

/// All but the CPU's, built in or not, in no order. CMake writes this function from the folders.
std::span<const back_end> back_ends() noexcept;

const back_end& back_end_of(device kind) noexcept;

inline const char* title_of(device kind) noexcept { return back_end_of(kind).title; }

}  // namespace ferry::detail
