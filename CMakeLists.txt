cmake_minimum_required(VERSION 3.21)
project(
  ferry
  VERSION 0.1.0
  DESCRIPTION "Call an ordinary C++ function on any core or cluster node"
  LANGUAGES CXX)

if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
  message(FATAL_ERROR "ferry runs on Linux only.")
endif()

set(FERRY_WITH_MPI AUTO CACHE STRING "Build the MPI transport: ON, OFF, or AUTO for if MPI is found")
set_property(CACHE FERRY_WITH_MPI PROPERTY STRINGS AUTO ON OFF)
set(FERRY_WITH_HWLOC AUTO CACHE STRING "Place targets with hwloc: ON, OFF, or AUTO for if hwloc is found")
set_property(CACHE FERRY_WITH_HWLOC PROPERTY STRINGS AUTO ON OFF)
option(FERRY_WARNINGS_AS_ERRORS "Treat compiler warnings in ferry's own code as errors" OFF)
option(FERRY_INSTALL "Generate ferry's install rules" ${PROJECT_IS_TOP_LEVEL})

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The type of build" FORCE)
endif()
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

include(GNUInstallDirs)
include(cmake/dependencies.cmake)
include(cmake/warnings.cmake)

add_subdirectory(src)
if(FERRY_INSTALL)
  include(cmake/install.cmake)
endif()

# As part of another project, only the library is built.
if(PROJECT_IS_TOP_LEVEL)
  option(BUILD_TESTING "Build the tests, if GoogleTest is found" ON)
  option(FERRY_BUILD_EXAMPLES "Build the examples" ON)
  option(FERRY_BUILD_BENCHMARKS "Build the benchmarks, which need MPI" OFF)
  if(FERRY_BUILD_EXAMPLES)
    add_subdirectory(examples)
  endif()
  if(FERRY_BUILD_BENCHMARKS)
    add_subdirectory(benchmarks)
  endif()
  set(ferry_tests_summary "off")
  if(BUILD_TESTING)
    find_package(GTest CONFIG QUIET)
    set(ferry_tests_summary "off (GoogleTest was not found)")
    if(GTest_FOUND)
      set(ferry_tests_summary "on")
      enable_testing()
      add_subdirectory(tests)
    endif()
  endif()
endif()

message(STATUS "ferry ${PROJECT_VERSION}")
message(STATUS "  shared memory  on")
message(STATUS "  MPI            ${ferry_mpi_summary}")
message(STATUS "  hwloc          ${ferry_hwloc_summary}")
if(PROJECT_IS_TOP_LEVEL)
  message(STATUS "  tests          ${ferry_tests_summary}")
endif()
