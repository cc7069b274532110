ravine_need(nlohmann_json)
ravine_benchmark(training training.cpp)
target_link_libraries(bench_training PRIVATE nlohmann_json::nlohmann_json)

# The program is among the examples.
if(TARGET ravine_cli AND UNIX)
  ravine_benchmark(everyday everyday.cpp)
  add_dependencies(bench_everyday ravine_cli)
  target_link_libraries(bench_everyday PRIVATE
    ravine_tabular nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
  target_compile_definitions(bench_everyday PRIVATE
    RAVINE_PROGRAM="$<TARGET_FILE:ravine_cli>" RAVINE_COMPILER="${CMAKE_CXX_COMPILER}")
endif()
