# A project of its own, which tests/python/test_examples.py builds against an installed copy.
cmake_minimum_required(VERSION 3.20)
project(shoal_fortran_test LANGUAGES Fortran)

# The module is compiled with these too.
add_compile_options(-std=f2008 -Wall -Wextra -Wno-compare-reals -Werror -fcheck=all)
find_package(shoal REQUIRED)
add_executable(module_test module_test.F90)
target_link_libraries(module_test PRIVATE shoal::fortran)

enable_testing()
add_test(NAME module_test COMMAND module_test)
add_test(NAME error_without_stat_stops COMMAND module_test stop)
set_tests_properties(error_without_stat_stops PROPERTIES PASS_REGULAR_EXPRESSION "shoal: inv: a must be square")
