# shoal_bench_cpu is built only when asked for by name, since Eigen takes minutes to compile.
# Its peers come from the Python packages scipy-openblas32, cmeel-eigen and mkl.

find_package(OpenMP REQUIRED COMPONENTS CXX)
shoal_glob(operation_sources ops/@.cpp)
add_library(shoal_bench OBJECT harness.cpp main.cpp python_peers.cpp tuner.cpp ${operation_sources}
            ../tests/cpp/support/exponential.cpp ../tests/cpp/support/matrix.cpp)
set_source_files_properties(python_peers.cpp PROPERTIES
                            COMPILE_DEFINITIONS SHOAL_PEERS="${CMAKE_CURRENT_SOURCE_DIR}/peers.py")
target_include_directories(shoal_bench PUBLIC . ../tests/cpp)
target_link_libraries(shoal_bench PUBLIC shoal OpenMP::OpenMP_CXX ${CMAKE_DL_LIBS})
target_compile_options(shoal_bench PUBLIC $<$<CONFIG:Release>:-O2>)

find_program(SHOAL_BENCH_PYTHON python3 REQUIRED)
execute_process(COMMAND ${SHOAL_BENCH_PYTHON} -c "import sysconfig; print(sysconfig.get_path('platlib'), end='')"
                OUTPUT_VARIABLE packages)
find_library(SHOAL_OPENBLAS scipy_openblas HINTS ${packages}/scipy_openblas32/lib REQUIRED)
find_path(SHOAL_EIGEN Eigen/Eigenvalues HINTS ${packages}/cmeel.prefix/include PATH_SUFFIXES eigen3 REQUIRED)
file(GLOB SHOAL_MKL ${packages}/../../libmkl_rt.so.*)
target_sources(shoal_bench PRIVATE openblas.cpp)
set_source_files_properties(openblas.cpp PROPERTIES COMPILE_DEFINITIONS SHOAL_OPENBLAS="${SHOAL_OPENBLAS}")
shoal_glob(peer_sources ops/@_cpu.cpp)
add_executable(shoal_bench_cpu EXCLUDE_FROM_ALL cpu.cpp mkl_peers.cpp ${peer_sources})
target_link_libraries(shoal_bench_cpu PRIVATE shoal_bench)
target_include_directories(shoal_bench_cpu SYSTEM PRIVATE ${SHOAL_EIGEN})
target_compile_definitions(shoal_bench_cpu PRIVATE SHOAL_MKL="${SHOAL_MKL}")
set_source_files_properties(${peer_sources} PROPERTIES COMPILE_OPTIONS "-O3;-march=native;-fno-math-errno;-w")

if(SHOAL_BACKEND STREQUAL "cuda")
  shoal_glob(peer_sources ops/@_gpu.cpp)
  add_executable(shoal_bench_gpu gpu.cpp ${peer_sources})
  target_link_libraries(shoal_bench_gpu PRIVATE shoal_bench CUDA::cusolver CUDA::cublas CUDA::cudart_static)
endif()
