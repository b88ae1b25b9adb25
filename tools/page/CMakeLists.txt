# What the HTML reports of ferry advise and ferry-md share.
find_package(fmt 9 CONFIG QUIET)
if(fmt_FOUND)
  add_library(ferry_page STATIC EXCLUDE_FROM_ALL chart.cpp html.cpp)
  target_include_directories(ferry_page PUBLIC ${PROJECT_SOURCE_DIR}/tools)
  target_compile_features(ferry_page PUBLIC cxx_std_20)
  target_link_libraries(ferry_page PRIVATE fmt::fmt)
  ferry_enable_warnings(ferry_page)
endif()
