cmake_minimum_required(VERSION 3.20)
project(shoal_fortran_example LANGUAGES Fortran)

find_package(shoal REQUIRED)
enable_testing()

add_executable(phonons phonons.f90)
target_link_libraries(phonons PRIVATE shoal::fortran)
add_test(NAME phonons COMMAND phonons)

# The same source with either kind of directives, where the compiler has it.
foreach(directives IN ITEMS OpenACC OpenMP)
  find_package(${directives})
  if(TARGET ${directives}::${directives}_Fortran)
    add_executable(offload_${directives} offload.F90)
    target_link_libraries(offload_${directives} PRIVATE shoal::fortran ${directives}::${directives}_Fortran)
    target_link_options(offload_${directives} PRIVATE "SHELL:${${directives}_Fortran_FLAGS}")
    add_test(NAME offload_${directives} COMMAND offload_${directives})
  endif()
endforeach()
