ravine_benchmark(lbfgs lbfgs.cpp PEERS lbfgspp liblbfgs ceres lbfgsb)
