ravine_tests(lbfgs)
