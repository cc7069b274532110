# The opt-in targets. This file serves the source tree and the installed package alike, because what
# they mean depends on the consumer's machine and not on the one that installed Ravine.
#
# Link every file of a program that uses Eigen against the same ones: Eigen's allocator and products
# change with these flags.

function(ravine_opt_in name)
  add_library(ravine::${name} INTERFACE IMPORTED GLOBAL)
  target_link_libraries(ravine::${name} INTERFACE ravine::ravine ${ARGN})
endfunction()

function(ravine_add_opt_in_targets)
  ravine_opt_in(native)
  include(CheckCXXCompilerFlag)
  set(CMAKE_REQUIRED_QUIET ON)
  check_cxx_compiler_flag(-march=native RAVINE_HAS_MARCH_NATIVE)
  if(RAVINE_HAS_MARCH_NATIVE)
    target_compile_options(ravine::native INTERFACE $<$<COMPILE_LANGUAGE:CXX>:-march=native>)
  endif()

  find_package(BLAS QUIET)
  if(BLAS_FOUND)
    ravine_opt_in(blas ${BLAS_LIBRARIES} ${BLAS_LINKER_FLAGS})
    target_compile_definitions(ravine::blas INTERFACE EIGEN_USE_BLAS)
  endif()

  find_package(MPI QUIET COMPONENTS CXX)
  if(MPI_CXX_FOUND)
    separate_arguments(mpi_link_flags NATIVE_COMMAND "${MPI_CXX_LINK_FLAGS}")
    ravine_opt_in(mpi ${MPI_CXX_LIBRARIES})
    target_include_directories(ravine::mpi INTERFACE ${MPI_CXX_INCLUDE_DIRS})
    target_link_options(ravine::mpi INTERFACE ${mpi_link_flags})
  endif()
endfunction()

if(NOT TARGET ravine::native)
  ravine_add_opt_in_targets()
endif()
