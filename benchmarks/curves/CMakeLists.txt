ravine_benchmark(curves curves.cpp PEERS ceres minpack)
ravine_benchmark(nist nist.cpp PEERS ceres)
ravine_benchmark(dense dense.cpp PEERS ceres minpack gsl)
