# The tests wait longer for most programs to be built than to run. The library itself is optimised in any case.
option(FERRY_QUICK_BUILD "Optimise the programs less, in a build that is only for the tests" OFF)

# Options for a target or a folder, which are empty in other builds.
set(ferry_quick_light_optimisation "")
set(ferry_quick_no_optimisation "")
if(FERRY_QUICK_BUILD)
  set(ferry_quick_light_optimisation $<$<COMPILE_LANGUAGE:CXX>:-O1>)
  set(ferry_quick_no_optimisation $<$<COMPILE_LANGUAGE:CXX>:-O0>)
endif()
