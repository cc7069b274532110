if(TARGET ravine::mpi)
  ravine_benchmark(mpi ranks.cpp)
  target_link_libraries(bench_mpi PRIVATE ravine::mpi)
endif()
