cmake_minimum_required(VERSION 4.4)
project(ravine VERSION 0.1.0 DESCRIPTION "Header-only optimisation on Eigen" LANGUAGES CXX)

option(RAVINE_BUILD_EXAMPLES "Build the examples and the ravine program" OFF)
option(RAVINE_BUILD_BENCHMARKS "Build the benchmarks" OFF)
option(RAVINE_FETCH "Download pinned copies of the dependencies that are not installed" ON)
if(PROJECT_IS_TOP_LEVEL)
  option(BUILD_TESTING "Build the tests" OFF)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
  endif()
endif()

include(GNUInstallDirs)
include(cmake/dependencies.cmake)
ravine_need(Eigen3)
find_package(Threads REQUIRED)

add_library(ravine INTERFACE)
add_library(ravine::ravine ALIAS ravine)
target_compile_features(ravine INTERFACE cxx_std_20)
target_include_directories(ravine INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(ravine INTERFACE Eigen3::Eigen Threads::Threads)

include(cmake/opt_in_targets.cmake)
include(cmake/install.cmake)
include(cmake/programs.cmake)

# A consumer's BUILD_TESTING speaks of its own tests.
if(PROJECT_IS_TOP_LEVEL AND BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
if(RAVINE_BUILD_EXAMPLES)
  add_subdirectory(examples)
endif()
if(RAVINE_BUILD_BENCHMARKS)
  add_subdirectory(benchmarks)
endif()
