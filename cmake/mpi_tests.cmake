# ravine_mpi_test(NAME RANKS TARGET ARGUMENT...) runs a target on several ranks of this machine.
# The settings are Open MPI's: shared memory and loopback alone, as root, on fewer cores than ranks.
function(ravine_mpi_test name ranks target)
  add_test(NAME ${name}
    COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks} $<TARGET_FILE:${target}> ${ARGN})
  file(STRINGS ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/one_machine_mpi.txt environment)
  list(APPEND environment ASAN_OPTIONS=detect_leaks=0)  # Open MPI keeps some memory to the end.
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${environment}" TIMEOUT 120)
endfunction()
