function(ferry_add_example name source)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE ferry::ferry)
  set_target_properties(${name} PROPERTIES UNITY_BUILD OFF)
  ferry_enable_warnings(${name})
endfunction()

ferry_add_example(dot dot.cpp)
ferry_add_example(heat heat.cpp)

ferry_as_cuda(kernels_source kernels kernels.cpp)
ferry_add_example(kernels ${kernels_source})

if(ferry_opencl_include_dir)
  ferry_add_example(opencl opencl.cpp)
  target_include_directories(opencl SYSTEM PRIVATE ${ferry_opencl_include_dir})
endif()

# Each of these is built if any of its libraries is found.
if(ferry_found_openblas OR ferry_found_cublas)
  ferry_add_example(matrix_product matrix_product.cpp)
  ferry_link_if_found(matrix_product openblas cublas)
endif()
if(ferry_found_fftw3 OR ferry_found_cufft)
  ferry_add_example(fft fft.cpp)
  ferry_link_if_found(fft fftw3 cufft)
endif()
if(ferry_found_openblas OR ferry_found_cusolver)
  ferry_add_example(tiled tiled/main.cpp)
  ferry_link_if_found(tiled openblas cusolver cublas cudart)
  target_sources(tiled PRIVATE $<$<BOOL:${ferry_found_openblas}>:tiled/cpu_kernels.cpp>
                               $<$<BOOL:${ferry_found_cusolver}>:tiled/cuda_kernels.cpp>)
endif()

find_package(OpenMP QUIET COMPONENTS CXX)
if(OpenMP_CXX_FOUND AND MPI_CXX_FOUND)
  ferry_add_example(overlap overlap.cpp)
  target_link_libraries(overlap PRIVATE OpenMP::OpenMP_CXX MPI::MPI_CXX)
endif()
