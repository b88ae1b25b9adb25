add_library(ferry startup.cpp)
foreach(layer base message transport device runtime memory call gpu task global io)
  add_subdirectory(${layer})
endforeach()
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
set_source_files_properties(base/fiber/stack_switch.cpp PROPERTIES COMPILE_OPTIONS "-fcf-protection=none;-fno-lto"
                                                                   SKIP_PRECOMPILE_HEADERS ON)

# Only MPI's headers are used here: its library is loaded at run time.
if(ferry_mpi_library)
  target_sources(ferry_bindings PRIVATE transport/mpi/library.cpp transport/mpi/mpi_job.cpp)
  target_include_directories(ferry_bindings SYSTEM PRIVATE ${MPI_CXX_INCLUDE_DIRS})
  target_compile_definitions(ferry_bindings PRIVATE "FERRY_MPI_LIBRARY=\"${ferry_mpi_library}\"")
else()
  target_sources(ferry_bindings PRIVATE transport/mpi/no_mpi.cpp)
endif()

# Likewise HDF5.
if(ferry_hdf5_library)
  target_sources(ferry_bindings PRIVATE io/hdf5/datasets.cpp io/hdf5/driver.cpp io/hdf5/encoding.cpp io/hdf5/filters.cpp
                                        io/hdf5/library.cpp io/hdf5/object_header.cpp io/hdf5/reading.cpp
                                        io/hdf5/replacing.cpp io/hdf5/writing.cpp)
  target_include_directories(ferry_bindings SYSTEM PRIVATE ${FERRY_HDF5_INCLUDE_DIR})
  target_compile_definitions(ferry_bindings PRIVATE "FERRY_HDF5_LIBRARY=\"${ferry_hdf5_library}\"")
else()
  target_sources(ferry_bindings PRIVATE io/hdf5/no_hdf5.cpp)
endif()

# Likewise hwloc.
if(ferry_hwloc_library)
  set_source_files_properties(base/system/topology.cpp PROPERTIES INCLUDE_DIRECTORIES "${FERRY_HWLOC_INCLUDE_DIR}"
                              COMPILE_DEFINITIONS "FERRY_HWLOC_LIBRARY=\"${ferry_hwloc_library}\"")
endif()

# What nvcc needs for a file that includes ferry. CMake before 3.25.2 does not know its flag for C++20.
# Without the last, a kernel that calls a function meant only for the CPU gets a warning, and then does nothing.
set(nvcc_flags -std=c++20 --extended-lambda --expt-relaxed-constexpr --Werror=cross-execution-space-call)
target_compile_options(ferry INTERFACE "$<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:${nvcc_flags}>")

# Has g++, as nvcc's host compiler, start tools/kernel_check/cc1plus, which refuses what nvcc leaves out of a kernel.
file(RELATIVE_PATH installed_check "${CMAKE_INSTALL_PREFIX}" "${CMAKE_INSTALL_FULL_LIBDIR}/ferry/kernel_check")
set(kernel_check "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/tools/kernel_check>")
string(APPEND kernel_check "$<INSTALL_INTERFACE:$<INSTALL_PREFIX>/${installed_check}>")
target_compile_options(ferry INTERFACE "$<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:-Xcompiler=\"-B${kernel_check}/\">")
