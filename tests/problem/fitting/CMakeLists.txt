ravine_tests(fitting)
