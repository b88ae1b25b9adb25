add_library(
  ferry
  base/doorbell.cpp
  base/error.cpp
  base/fiber.cpp
  base/idler.cpp
  base/machine.cpp
  base/point_text.cpp
  base/quiet_thread.cpp
  base/shared_handle.cpp
  base/shared_library.cpp
  base/spin_lock.cpp
  base/stack_switch.cpp
  base/strided_bytes.cpp
  base/text.cpp
  base/thread_context.cpp
  base/topology.cpp
  base/worker.cpp
  device/accelerator.cpp
  device/back_ends.cpp
  device/copy_lane.cpp
  device/cpu/block_allocator.cpp
  device/cpu/cpu_loops.cpp
  device/cpu/node_memory.cpp
  device/cpu/thread_team.cpp
  device/memory_pool.cpp
  device/running_device.cpp
  global/access_list.cpp
  global/allocation.cpp
  global/array_state.cpp
  global/collective.cpp
  global/copies.cpp
  global/elements.cpp
  global/errands.cpp
  global/exchange.cpp
  global/geometry.cpp
  global/ghosts.cpp
  global/halo.cpp
  global/mover.cpp
  global/owner_side.cpp
  global/pattern.cpp
  global/pieces.cpp
  global/question.cpp
  global/service.cpp
  global/team_launch.cpp
  global/team_state.cpp
  global/team_table.cpp
  global/views.cpp
  global/write_batches.cpp
  io/array_files.cpp
  io/draft.cpp
  io/file_errands.cpp
  io/npy_header.cpp
  io/posix_file.cpp
  io/shares.cpp
  io/stored_array.cpp
  message/code_pointer.cpp
  message/handler_registry.cpp
  message/identity.cpp
  message/long_double.cpp
  message/modules.cpp
  message/stream.cpp
  message/symbols.cpp
  offload/buffer_service.cpp
  offload/buffers.cpp
  offload/call_job.cpp
  offload/call_messages.cpp
  offload/completion.cpp
  offload/completion_pool.cpp
  offload/devices/assignment.cpp
  offload/devices/deputy.cpp
  offload/devices/device_memory.cpp
  offload/devices/device_server.cpp
  offload/devices/device_table.cpp
  offload/devices/directory.cpp
  offload/devices/relay.cpp
  offload/engine.cpp
  offload/engine_messages.cpp
  offload/exceptions.cpp
  offload/helper_thread.cpp
  offload/inbox.cpp
  offload/junction.cpp
  offload/launch/child_process.cpp
  offload/launch/cluster.cpp
  offload/launch/launch.cpp
  offload/launch/local_host.cpp
  offload/launch/local_target.cpp
  offload/launch/placement.cpp
  offload/launch/settings.cpp
  offload/ledger.cpp
  offload/object_table.cpp
  offload/outbox.cpp
  offload/pending_writes.cpp
  offload/request_table.cpp
  offload/roster.cpp
  offload/runtime.cpp
  offload/scheduler.cpp
  offload/sentry.cpp
  offload/short_messages.cpp
  offload/sweep.cpp
  offload/sweep_plan.cpp
  offload/target.cpp
  offload/termination.cpp
  offload/trace/collector.cpp
  offload/trace/recorder.cpp
  offload/trace/timeline.cpp
  offload/transfers.cpp
  offload/transfers_in_bulk.cpp
  offload/tree.cpp
  offload/wait_watch.cpp
  task/own/arrays.cpp
  task/own/dispatch.cpp
  task/own/error_log.cpp
  task/own/graph.cpp
  task/own/graph_state.cpp
  task/own/history.cpp
  task/own/json.cpp
  task/own/order_book.cpp
  task/own/profile.cpp
  task/own/submission.cpp
  task/own/survey.cpp
  task/plan/array_record.cpp
  task/plan/coherence.cpp
  task/plan/dependencies.cpp
  task/plan/durations.cpp
  task/plan/failure.cpp
  task/plan/placement.cpp
  task/plan/planner.cpp
  task/plan/residency.cpp
  task/plan/retirement.cpp
  task/plan/step_table.cpp
  task/plan/workload.cpp
  task/run/courier.cpp
  task/run/executor.cpp
  task/run/orders.cpp
  task/run/task_runner.cpp
  task/service.cpp
  transport/network.cpp
  transport/shared_file.cpp
  transport/shm/ring.cpp
  transport/shm/shm_transport.cpp
)
add_library(ferry::ferry ALIAS ferry)

# The sources that include MPI or HDF5. Another MPI changes the compile commands of these alone.
add_library(ferry_bindings OBJECT)
target_sources(ferry PRIVATE $<TARGET_OBJECTS:ferry_bindings>)

foreach(part ferry ferry_bindings)
  target_compile_features(${part} PUBLIC cxx_std_20)
  target_include_directories(
    ${part}
    PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
    PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_compile_options(${part} PRIVATE -fno-semantic-interposition)
  # Merging neighbouring fields into vector loads defeats store forwarding, which stalls on every write to a ring.
  target_compile_options(${part} PRIVATE -fno-tree-slp-vectorize)
  set_target_properties(${part} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  ferry_enable_warnings(${part})
endforeach()
target_link_libraries(ferry PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(ferry PROPERTIES VERSION ${PROJECT_VERSION}
                                       SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

# Switching stacks does not keep a shadow stack, so the object must not claim that it does.
set_source_files_properties(base/stack_switch.cpp PROPERTIES COMPILE_OPTIONS "-fcf-protection=none;-fno-lto")

# Only MPI's headers are used here: its library is loaded at run time.
if(ferry_mpi_library)
  target_sources(ferry_bindings PRIVATE transport/mpi/collective_file.cpp transport/mpi/library.cpp
                                        transport/mpi/mpi_job.cpp transport/mpi/mpi_transport.cpp)
  target_include_directories(ferry_bindings SYSTEM PRIVATE ${MPI_CXX_INCLUDE_DIRS})
  target_compile_definitions(ferry_bindings PRIVATE "FERRY_MPI_LIBRARY=\"${ferry_mpi_library}\"")
else()
  target_sources(ferry_bindings PRIVATE transport/mpi/no_mpi.cpp)
endif()

# Likewise HDF5.
if(ferry_hdf5_library)
  target_sources(ferry_bindings PRIVATE io/hdf5/datasets.cpp io/hdf5/filters.cpp io/hdf5/library.cpp io/hdf5/reading.cpp
                                        io/hdf5/types.cpp io/hdf5/writing.cpp)
  target_include_directories(ferry_bindings SYSTEM PRIVATE ${FERRY_HDF5_INCLUDE_DIR})
  target_compile_definitions(ferry_bindings PRIVATE "FERRY_HDF5_LIBRARY=\"${ferry_hdf5_library}\"")
else()
  target_sources(ferry_bindings PRIVATE io/hdf5/no_hdf5.cpp)
endif()

# Likewise hwloc.
if(ferry_hwloc_library)
  set_source_files_properties(base/topology.cpp PROPERTIES INCLUDE_DIRECTORIES "${FERRY_HWLOC_INCLUDE_DIR}"
                              COMPILE_DEFINITIONS "FERRY_HWLOC_LIBRARY=\"${ferry_hwloc_library}\"")
endif()

# Likewise CUDA and OpenCL. Kernels are compiled in the user's files, so the library needs no nvcc.
function(ferry_add_back_end name include_dir)
  if(NOT include_dir)
    target_sources(ferry PRIVATE device/${name}/no_${name}.cpp)
    return()
  endif()
  list(TRANSFORM ARGN PREPEND device/${name}/ OUTPUT_VARIABLE sources)
  target_sources(ferry PRIVATE ${sources})
  if(NOT include_dir IN_LIST CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES)
    target_include_directories(ferry SYSTEM PRIVATE ${include_dir})
  endif()
endfunction()

ferry_add_back_end(cuda "${ferry_cuda_include_dir}" context.cpp cuda_driver.cpp launcher.cpp library.cpp stream_queue.cpp)
ferry_add_back_end(opencl "${ferry_opencl_include_dir}" command_queue.cpp device_list.cpp kernel_cache.cpp library.cpp
                   opencl_driver.cpp)

# What nvcc needs for a file that includes ferry. CMake before 3.25.2 does not know its flag for C++20.
# Without the last, a kernel that calls a function meant only for the CPU gets a warning, and then does nothing.
set(nvcc_flags -std=c++20 --extended-lambda --expt-relaxed-constexpr --Werror=cross-execution-space-call)
target_compile_options(ferry INTERFACE "$<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:${nvcc_flags}>")
