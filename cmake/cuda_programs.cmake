# Lets ferry's own programs be compiled by nvcc where it is found. Sets ferry_builds_cuda_programs and ferry_nvcc_summary.
option(FERRY_BUILD_CUDA_PROGRAMS "Compile the kernels of ferry's command, examples and tests with nvcc, if it is found" ON)

set(ferry_builds_cuda_programs OFF)
set(ferry_nvcc_summary "off")
if(FERRY_BUILD_CUDA_PROGRAMS AND ferry_cuda_include_dir AND FERRY_NVCC)
  if(NOT CMAKE_CUDA_HOST_COMPILER AND NOT DEFINED ENV{CUDAHOSTCXX})
    set(CMAKE_CUDA_HOST_COMPILER ${CMAKE_CXX_COMPILER})
  endif()
  if(NOT CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX})
    # An nvcc that refuses this compiler must not stop the rest of the build.
    execute_process(COMMAND ${FERRY_NVCC} -ccbin ${CMAKE_CXX_COMPILER} -std=c++20 -E -x cu /dev/null
                    RESULT_VARIABLE ferry_nvcc_failed OUTPUT_QUIET ERROR_QUIET)
    if(NOT ferry_nvcc_failed)
      set(CMAKE_CUDA_COMPILER ${FERRY_NVCC})
    endif()
  endif()
  if(CMAKE_CUDA_COMPILER OR DEFINED ENV{CUDACXX})
    enable_language(CUDA)
    set(ferry_builds_cuda_programs ON)
    set(ferry_nvcc_summary "on (${CMAKE_CUDA_COMPILER}, for ${CMAKE_CUDA_ARCHITECTURES})")
  else()
    set(ferry_nvcc_summary "off (${FERRY_NVCC} does not work with ${CMAKE_CXX_COMPILER})")
  endif()
endif()

set(ferry_quick_nvcc_flag "")
if(ferry_builds_cuda_programs AND FERRY_QUICK_BUILD AND CMAKE_CUDA_COMPILER_VERSION VERSION_GREATER_EQUAL 13)
  set(ferry_quick_nvcc_flag --Ofast-compile=max) # Halves the time.
  string(APPEND CMAKE_CUDA_FLAGS " ${ferry_quick_nvcc_flag}")
endif()

# Sets `result` to one file, <name>.cu, that includes the sources; or to the sources themselves if nvcc is not in use.
# nvcc is slow to start, and another target of the same folder can still compile them as C++.
function(ferry_as_cuda result name)
  set(files ${ARGN})
  if(ferry_builds_cuda_programs)
    list(TRANSFORM files REPLACE ".+" "#include \"${CMAKE_CURRENT_SOURCE_DIR}/\\0\"\n")
    list(JOIN files "" content)
    file(CONFIGURE OUTPUT ${name}.cu CONTENT "${content}")
    set(files ${CMAKE_CURRENT_BINARY_DIR}/${name}.cu)
  endif()
  set(${result} ${files} PARENT_SCOPE)
endfunction()
