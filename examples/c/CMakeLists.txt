cmake_minimum_required(VERSION 3.20)
project(shoal_c_example LANGUAGES C)

find_package(shoal REQUIRED)
add_executable(principal_stresses principal_stresses.c)
target_link_libraries(principal_stresses PRIVATE shoal::shoal m)

enable_testing()
add_test(NAME principal_stresses COMMAND principal_stresses)
