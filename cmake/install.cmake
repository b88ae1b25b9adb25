include(CMakePackageConfigHelpers)

set(ferry_package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/ferry")
install(TARGETS ferry EXPORT ferry-targets)
install(DIRECTORY "${PROJECT_SOURCE_DIR}/include/ferry" TYPE INCLUDE)
install(FILES "${PROJECT_SOURCE_DIR}/LICENSE" TYPE DOC)
install(EXPORT ferry-targets NAMESPACE ferry:: DESTINATION "${ferry_package_dir}")

write_basic_package_version_file("${PROJECT_BINARY_DIR}/ferry-config-version.cmake" COMPATIBILITY AnyNewerVersion)
install(FILES "${PROJECT_SOURCE_DIR}/cmake/ferry-config.cmake" "${PROJECT_BINARY_DIR}/ferry-config-version.cmake"
        DESTINATION "${ferry_package_dir}")
