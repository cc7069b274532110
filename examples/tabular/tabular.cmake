# Include this file to get the table reader, ravine_tabular. Without libcsv there is no such target.
include_guard(GLOBAL)

find_path(RAVINE_CSV_INCLUDE csv.h)
find_library(RAVINE_CSV_LIBRARY csv)
if(NOT RAVINE_CSV_INCLUDE OR NOT RAVINE_CSV_LIBRARY)
  message(STATUS "libcsv is not installed: the programs that read tables are left out")
  return()
endif()

file(GLOB tabular_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.cpp)
add_library(ravine_tabular STATIC ${tabular_sources})
target_include_directories(ravine_tabular PUBLIC ${PROJECT_SOURCE_DIR})
target_include_directories(ravine_tabular SYSTEM PRIVATE ${RAVINE_CSV_INCLUDE})
target_link_libraries(ravine_tabular PRIVATE ravine::ravine ${RAVINE_CSV_LIBRARY})
set_target_properties(ravine_tabular PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_compile_options(ravine_tabular PRIVATE ${ravine_warnings})
