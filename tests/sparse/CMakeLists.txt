ravine_tests(sparse DATA)
