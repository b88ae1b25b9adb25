# Without a unity build, most of a test build's time goes into parsing the same headers for each file. None of these are
# ferry's own, so a missing include of those still shows.
function(ferry_precompile_headers target)
  if(NOT BUILD_TESTING OR CMAKE_UNITY_BUILD OR NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
    return()
  endif()
  foreach(header algorithm atomic chrono deque filesystem functional map memory mutex set span string thread
                 unordered_map vector ${ARGN})
    target_precompile_headers(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:<${header}$<ANGLE-R>>")
  endforeach()
endfunction()
