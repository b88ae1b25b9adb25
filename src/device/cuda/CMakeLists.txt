if(ferry_cuda_include_dir)
  ferry_build_driver(FERRY_HAS_CUDA ${ferry_cuda_include_dir} launcher.cpp library.cpp sparse_memory.cpp)
endif()
