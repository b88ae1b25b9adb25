# Turns on the warnings that ferry's own code is held to. The code that nvcc generates sets off the stricter ones.
function(ferry_enable_warnings target)
  set(cxx -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wsign-conversion)
  set(cuda -Xcompiler=-Wall,-Wextra)
  if(FERRY_WARNINGS_AS_ERRORS)
    list(APPEND cxx -Werror)
    list(APPEND cuda -Xcompiler=-Werror --Werror=all-warnings)
  endif()
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:${cxx}>" "$<$<COMPILE_LANGUAGE:CUDA>:${cuda}>")
  # Clang 19 blames the caller for what libstdc++ 12 uses inside std::stable_sort. g++ still reports the real cases.
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANG_AND_ID:CXX,Clang>:-Wno-deprecated-declarations>)
endfunction()
