# A project of its own, so that the test can build it with other compilers. LIBRARY is a libferry to link; without it,
# ferry is built here.
cmake_minimum_required(VERSION 3.21)
project(mixed LANGUAGES CXX)
set(CMAKE_CXX_STANDARD 20)

add_executable(program program.cpp first_twin.cpp second_twin.cpp first/namesake.cpp second/namesake.cpp)
add_library(plugin MODULE plugin.cpp)
set_target_properties(program PROPERTIES ENABLE_EXPORTS ON UNITY_BUILD OFF)
add_library(state_library SHARED EXCLUDE_FROM_ALL state_library.cpp)
add_executable(state EXCLUDE_FROM_ALL state.cpp)
target_link_libraries(state PRIVATE state_library)
foreach(target program plugin state state_library)
  target_include_directories(${target} PRIVATE .. ../../include)
endforeach()

if(NOT LIBRARY)
  add_subdirectory(../.. ferry)
  set(LIBRARY ferry::ferry)
endif()
target_link_libraries(program PRIVATE ${LIBRARY})
target_link_libraries(state PRIVATE ${LIBRARY})
