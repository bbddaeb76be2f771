# The HIP back end. hipcc compiles the .cu files alone, so the CPU code keeps its compiler and its OpenMP runtime.
# CMake's own HIP language does not find the parts of Debian's ROCm packages.

set(CMAKE_HIP_ARCHITECTURES gfx90a CACHE STRING "The GPU architectures to compile for")
set(rocm_folders ENV ROCM_PATH /opt/rocm)
find_program(SHOAL_HIPCC hipcc PATHS ${rocm_folders} PATH_SUFFIXES bin REQUIRED)
find_path(SHOAL_HIP_INCLUDE hip/hip_runtime.h PATHS ${rocm_folders} PATH_SUFFIXES include REQUIRED)
find_library(SHOAL_HIP_LIBRARY amdhip64 PATHS ${rocm_folders} PATH_SUFFIXES lib REQUIRED)

add_library(shoal_hip_runtime INTERFACE)
target_include_directories(shoal_hip_runtime SYSTEM INTERFACE ${SHOAL_HIP_INCLUDE})
target_compile_definitions(shoal_hip_runtime INTERFACE __HIP_PLATFORM_AMD__)
target_link_libraries(shoal_hip_runtime INTERFACE ${SHOAL_HIP_LIBRARY})

target_link_libraries(shoal_gpu INTERFACE shoal_hip_runtime)
target_compile_definitions(shoal_gpu INTERFACE SHOAL_GPU_HIP)

# Left to itself, the compiler moves private arrays into static LDS, for which launches leave no room.
function(shoal_hip_sources result)
  list(TRANSFORM CMAKE_HIP_ARCHITECTURES PREPEND --offload-arch= OUTPUT_VARIABLE architectures)
  set(objects)
  foreach(source IN LISTS ARGN)
    cmake_path(RELATIVE_PATH source OUTPUT_VARIABLE name)
    string(REPLACE / _ object ${name}.o)
    add_custom_command(
      OUTPUT ${object} DEPENDS ${source} DEPFILE ${object}.d COMMENT "Building HIP object ${name}"
      COMMAND ${SHOAL_HIPCC} ${architectures} -std=c++20 -O3 -fPIC -fvisibility=hidden -fno-strict-aliasing
              "-D$<JOIN:$<TARGET_PROPERTY:shoal_gpu,INTERFACE_COMPILE_DEFINITIONS>,;-D>"
              -mllvm -disable-promote-alloca-to-lds -include ${PROJECT_SOURCE_DIR}/src/gpu/hip_bounds.hpp
              -I${PROJECT_SOURCE_DIR}/src -I${PROJECT_SOURCE_DIR}/include -MD -MF ${object}.d -c ${source} -o ${object}
      COMMAND_EXPAND_LISTS VERBATIM)
    list(APPEND objects ${CMAKE_CURRENT_BINARY_DIR}/${object})
  endforeach()
  set_source_files_properties(${ARGN} PROPERTIES HEADER_FILE_ONLY ON)
  set(${result} ${objects} PARENT_SCOPE)
endfunction()

add_executable(hip_example EXCLUDE_FROM_ALL examples/hip/syevj_batched.cpp)
target_link_libraries(hip_example PRIVATE shoal shoal_hip_runtime)
