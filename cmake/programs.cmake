# Installs a command so that it finds a shared libferry wherever the prefix is moved.
function(ferry_install_program target)
  if(FERRY_INSTALL)
    file(RELATIVE_PATH library_folder ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
    set_target_properties(${target} PROPERTIES INSTALL_RPATH "$ORIGIN/${library_folder}")
    install(TARGETS ${target})
  endif()
endfunction()
