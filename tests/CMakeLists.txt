ravine_need(Catch2)

# Catch2 2 is headers only, and its ready main is the host's.
if(TARGET Catch2::Catch2WithMain AND NOT (CMAKE_CROSSCOMPILING AND Catch2_VERSION VERSION_LESS 3))
  set(ravine_test_main Catch2::Catch2WithMain)
else()
  add_library(ravine_test_main STATIC support/main.cpp)
  target_link_libraries(ravine_test_main PUBLIC Catch2::Catch2)
  target_compile_options(ravine_test_main PRIVATE -O0)
  set(ravine_test_main ravine_test_main)
endif()

set(RAVINE_SKIPPED_TAGS "" CACHE STRING "Cases to leave out, such as ~[large]")
option(RAVINE_JOINT_TESTS "Build the tests as one unit, which halves Clang's time and takes 8 GB" OFF)

# The files of a program compile as one unit, so that Eigen is instantiated once. Each file keeps to a
# namespace of its own.
function(ravine_test_program name)
  ravine_program(test_${name})
  target_link_libraries(test_${name} PRIVATE ${ravine_test_main})
  set_target_properties(test_${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  add_test(NAME ${name} COMMAND test_${name} "~[data]~[.]${RAVINE_SKIPPED_TAGS}")
  if("DATA" IN_LIST ARGN)
    add_test(NAME ${name}_data COMMAND test_${name} "[data]~[.]${RAVINE_SKIPPED_TAGS}")
    set_tests_properties(${name}_data PROPERTIES SKIP_REGULAR_EXPRESSION "SKIPPED: RAVINE_DATA_DIR")
  endif()
endfunction()

# ravine_tests(NAME [DATA]) builds this folder's *_test.cpp files into the target that `tests` then names.
function(ravine_tests name)
  if(RAVINE_JOINT_TESTS)
    set(name joint)
  else()
    ravine_test_program(${name} ${ARGN})
  endif()
  set(tests test_${name})
  file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
  target_sources(${tests} PRIVATE ${sources})
  return(PROPAGATE tests)
endfunction()

if(RAVINE_JOINT_TESTS)
  ravine_test_program(joint DATA)
endif()
ravine_add_folders()
