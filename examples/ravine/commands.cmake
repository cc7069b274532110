# Include this file to get ravine_commands: all of the program but its command line, which the tests
# use too. Without libcsv and nlohmann/json there is no such target.
include_guard(GLOBAL)

include(${PROJECT_SOURCE_DIR}/examples/tabular/tabular.cmake)
find_package(nlohmann_json QUIET)
if(NOT TARGET ravine_tabular OR NOT nlohmann_json_FOUND)
  return()
endif()

file(GLOB command_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.cpp)
list(FILTER command_sources EXCLUDE REGEX "/main.cpp$")
add_library(ravine_commands STATIC ${command_sources})
target_link_libraries(ravine_commands PUBLIC
  ravine::${RAVINE_TUNING} ravine_tabular nlohmann_json::nlohmann_json)
set_target_properties(ravine_commands PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_compile_options(ravine_commands PRIVATE ${ravine_warnings})
