# Turns on the warnings that ferry's own code is held to.
function(ferry_enable_warnings target)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wsign-conversion
                                           $<$<BOOL:${FERRY_WARNINGS_AS_ERRORS}>:-Werror>)
endfunction()
