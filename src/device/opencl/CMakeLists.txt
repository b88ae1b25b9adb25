if(ferry_opencl_include_dir)
  ferry_build_driver(FERRY_HAS_OPENCL ${ferry_opencl_include_dir} kernel_cache.cpp library.cpp)
endif()
