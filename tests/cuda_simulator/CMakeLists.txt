# The driver has NVIDIA's file name, so a program that links it, or has its folder in LD_LIBRARY_PATH, gets it instead.
add_library(simulated_driver SHARED driver.cpp graphs.cpp machine.cpp virtual_memory.cpp)
set_target_properties(simulated_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1)
target_include_directories(simulated_driver SYSTEM PUBLIC ${ferry_cuda_include_dir})
target_compile_features(simulated_driver PUBLIC cxx_std_20)
target_link_libraries(simulated_driver PRIVATE Threads::Threads)
ferry_enable_warnings(simulated_driver)

# Runs kernels that an ordinary compiler has built with include/cuda_runtime.h.
add_library(cuda_simulator STATIC grid.cpp)
target_include_directories(cuda_simulator PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(cuda_simulator PUBLIC TEST_COMPILED_ARCHITECTURE=750)
target_link_libraries(cuda_simulator PUBLIC simulated_driver PRIVATE ferry::ferry)
ferry_enable_warnings(cuda_simulator)
