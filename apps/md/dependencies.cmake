# Sets md_missing_packages, and makes the target md_rdkit.
set(md_missing_packages "")
foreach(package hwy Eigen3 fmt CLI11 ZLIB Boost)
  find_package(${package} QUIET)
  if(NOT ${package}_FOUND)
    list(APPEND md_missing_packages ${package})
  endif()
endforeach()

# Debian's RDKit has no CMake package.
find_path(FERRY_RDKIT_INCLUDE_DIR GraphMol/RWMol.h PATH_SUFFIXES rdkit)
set(rdkit_libraries "")
foreach(part Depictor DistGeomHelpers FileParsers ForceField ForceFieldHelpers GraphMol MolDraw2D RDGeneral
             RDGeometryLib SmilesParse SubstructMatch)
  find_library(FERRY_RDKIT_${part}_LIBRARY RDKit${part})
  mark_as_advanced(FERRY_RDKIT_${part}_LIBRARY)
  list(APPEND rdkit_libraries ${FERRY_RDKIT_${part}_LIBRARY})
endforeach()
if(NOT FERRY_RDKIT_INCLUDE_DIR OR rdkit_libraries MATCHES NOTFOUND)
  list(APPEND md_missing_packages RDKit)
endif()

if(NOT md_missing_packages)
  add_library(md_rdkit INTERFACE)
  target_include_directories(md_rdkit SYSTEM INTERFACE ${FERRY_RDKIT_INCLUDE_DIR})
  target_link_libraries(md_rdkit INTERFACE ${rdkit_libraries} Boost::headers)
  # Older Boosts name the values before and after each constant of an enumeration, which clang refuses past its ends.
  if(Boost_VERSION VERSION_LESS 1.86)
    target_compile_options(md_rdkit INTERFACE -DBOOST_MPL_AUX_STATIC_CAST_HPP_INCLUDED
                                              "-DBOOST_MPL_AUX_STATIC_CAST(T,x)=(__is_enum(T) ? (T)0 : (T)(x))")
  endif()
endif()
