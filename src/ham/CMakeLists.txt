# HAM-Offload's API, on ferry's public one.
add_library(ferry_ham buffers.cpp nodes.cpp)
add_library(ferry::ham ALIAS ferry_ham)
target_link_libraries(ferry_ham PUBLIC ferry)
set_target_properties(
  ferry_ham
  PROPERTIES EXPORT_NAME ham
             OUTPUT_NAME ferry-ham
             POSITION_INDEPENDENT_CODE ON
             INSTALL_RPATH $ORIGIN
             VERSION ${PROJECT_VERSION}
             SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
ferry_enable_warnings(ferry_ham)
