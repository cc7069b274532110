ravine_benchmark(sparse sparse.cpp PEERS ceres)
