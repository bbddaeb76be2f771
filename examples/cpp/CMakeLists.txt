cmake_minimum_required(VERSION 3.20)
project(shoal_cpp_example LANGUAGES CXX)

find_package(shoal REQUIRED)
add_executable(ring_spectrum ring_spectrum.cpp)
target_compile_features(ring_spectrum PRIVATE cxx_std_17)
target_link_libraries(ring_spectrum PRIVATE shoal::shoal)

enable_testing()
add_test(NAME ring_spectrum COMMAND ring_spectrum)
