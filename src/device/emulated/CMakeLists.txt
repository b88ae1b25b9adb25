target_sources(ferry PRIVATE emulated_driver.cpp faults.cpp group_threads.cpp guarded_memory.cpp kernel_check.cpp kernel_threads.cpp)
