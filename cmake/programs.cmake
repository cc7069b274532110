# How the project builds its own tests, examples and benchmarks. They are in C++23, though the library's
# headers ask only for C++20. The tests also build as C++20, to hold the headers to that.
set(RAVINE_TUNING native CACHE STRING "What the project's own programs link: native, blas or ravine")
if(NOT CMAKE_CXX_STANDARD)
  set(CMAKE_CXX_STANDARD 23)
endif()
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
if((RAVINE_BUILD_EXAMPLES OR RAVINE_BUILD_BENCHMARKS) AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU"
   AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "Ravine's examples and benchmarks need GCC 16, and found ${CMAKE_CXX_COMPILER_VERSION}.")
endif()

if(NOT MSVC)
  # Clang objects to the __COUNTER__ in Catch2's macros.
  set(ravine_warnings -Wall -Wextra -Wpedantic -Wshadow $<$<CXX_COMPILER_ID:Clang>:-Wno-c2y-extensions>)
endif()

# A build with tests has dozens of programs, so they share one parse of Eigen and the standard library.
# Ravine's other headers stay out, since a precompiled one counts as a system header and gives no warning.
if(PROJECT_IS_TOP_LEVEL AND BUILD_TESTING)
  add_compile_definitions(EIGEN_RUNTIME_NO_MALLOC)  # Lets a test forbid allocation.
  file(CONFIGURE OUTPUT prelude.cpp CONTENT "")
  add_library(ravine_prelude OBJECT ${PROJECT_BINARY_DIR}/prelude.cpp)
  target_link_libraries(ravine_prelude PRIVATE ravine::${RAVINE_TUNING})
  target_compile_options(ravine_prelude PRIVATE ${ravine_warnings})
  target_precompile_headers(ravine_prelude PRIVATE
    <ravine/core/types.hpp> <Eigen/QR> <Eigen/SparseCore> <chrono> <filesystem> <fstream> <iostream>
    <map> <mutex> <random> <set> <thread> <variant>)
endif()

# ravine_program(NAME SOURCE...) adds an executable with the project's warnings. It can include
# "examples/support/...", "tests/support/..." and "benchmarks/support/...".
function(ravine_program name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE ravine::${RAVINE_TUNING})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_options(${name} PRIVATE ${ravine_warnings})
  if(TARGET ravine_prelude)
    target_precompile_headers(${name} REUSE_FROM ravine_prelude)
  endif()
endfunction()

# Adds each folder, up to two levels down, that has a CMakeLists.txt.
function(ravine_add_folders)
  file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt */*/CMakeLists.txt)
  foreach(list IN LISTS lists)
    cmake_path(GET list PARENT_PATH folder)
    add_subdirectory(${folder})
  endforeach()
endfunction()
