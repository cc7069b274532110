# A project outside the checkout. It gets Ravine from RAVINE_URL if that is set, and else as a package.
cmake_minimum_required(VERSION 4.4)
project(consumer CXX)
include(CTest)  # Turns on its own BUILD_TESTING, which must not reach Ravine's tests.

if(RAVINE_URL)
  include(FetchContent)
  FetchContent_Declare(ravine GIT_REPOSITORY ${RAVINE_URL} GIT_TAG ${RAVINE_TAG})
  FetchContent_MakeAvailable(ravine)
  if(TARGET test_core OR TARGET damped_sine OR TARGET bench_curves)
    message(FATAL_ERROR "Ravine's own programs are in a consumer's build")
  endif()
else()
  find_package(ravine 0.1 REQUIRED)
endif()

add_executable(consumer main.cpp network.cpp)
target_link_libraries(consumer PRIVATE ravine::${RAVINE_TARGET})
target_compile_options(consumer PRIVATE -Wall -Wextra -Wpedantic -Werror)
