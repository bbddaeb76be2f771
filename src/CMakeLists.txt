# In an operation's folder, cpu_*.cpp is compiled for each instruction set, and gpu_* only for a GPU. Any other file is in
# every build, and a .cu among those goes through the GPU's compiler if there is one.

find_package(OpenMP REQUIRED COMPONENTS CXX)

add_library(shoal_settings INTERFACE)
target_include_directories(shoal_settings INTERFACE . ../include)
target_compile_options(shoal_settings INTERFACE
  "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wno-psabi;-fno-math-errno;-ffp-contract=fast;-fno-strict-aliasing>"
  # A mask is a bool in the scalar build.
  $<$<COMPILE_LANG_AND_ID:CXX,Clang>:-Wno-bitwise-instead-of-logical>)

file(GLOB host_sources CONFIGURE_DEPENDS core/*.cpp cpu/fork.cpp cpu/isa.cpp cpu/threads.cpp providers/blas_threads.cpp
     providers/lapack.cpp)
shoal_glob(operation_sources ops/@/*.cpp)
shoal_glob(lane_sources ops/@/cpu_*.cpp)
shoal_glob(gpu_sources ops/@/*.cu)
list(REMOVE_ITEM operation_sources "" ${lane_sources})
if(SHOAL_BACKEND STREQUAL "none")
  list(FILTER operation_sources EXCLUDE REGEX "/gpu_[^/]*$")
  list(FILTER gpu_sources EXCLUDE REGEX "/gpu_[^/]*$")
  list(APPEND host_sources gpu/absent.cpp)
else()
  list(APPEND host_sources gpu/launch.cpp gpu/memory.cpp gpu/runtime.cpp gpu/selection.cpp gpu/together.cpp providers/cublas.cpp
       providers/cusolver.cpp providers/nvidia.cpp)
endif()
shoal_gpu_sources(hip_objects ${gpu_sources})

add_library(shoal SHARED ${host_sources} ${operation_sources} ${gpu_sources} ${hip_objects})
add_library(shoal::shoal ALIAS shoal)
target_include_directories(shoal PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_link_libraries(shoal PRIVATE shoal_settings shoal_gpu OpenMP::OpenMP_CXX ${CMAKE_DL_LIBS})
target_link_options(shoal PRIVATE LINKER:--no-undefined LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_source_files_properties(core/context.cpp PROPERTIES COMPILE_DEFINITIONS SHOAL_VERSION="${PROJECT_VERSION}")
set_target_properties(shoal PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
if(NOT SKBUILD)
  set_target_properties(shoal PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
endif()

# The narrowest set comes first, so that its copy of any inline function that the sets share is the one linked.
set(instruction_sets scalar baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND instruction_sets avx2 avx512)
endif()
if(SHOAL_ISA)
  if(NOT SHOAL_ISA IN_LIST instruction_sets OR SHOAL_ISA STREQUAL "scalar")
    message(FATAL_ERROR "SHOAL_ISA must be baseline, or on x86-64 avx2 or avx512, got ${SHOAL_ISA}")
  endif()
  set(instruction_sets scalar ${SHOAL_ISA})
  target_compile_definitions(shoal_settings INTERFACE SHOAL_BUILT_SETS=Isa::${SHOAL_ISA})
endif()
set(scalar_flags $<$<CXX_COMPILER_ID:GNU>:-fvect-cost-model=dynamic>)  # vectorizes along the rows of one matrix
set(avx2_flags -mavx2 -mfma)
set(avx512_flags ${avx2_flags} -mavx512f -mavx512dq -mavx512vl)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 12)
  # Otherwise GCC copies a pack in halves, and a load of the whole then waits for both stores.
  list(APPEND avx2_flags -mmove-max=256 -mstore-max=256)
endif()
# These have short loops, above all for orders 3 and 4, that GCC would not unroll.
set_source_files_properties(ops/eigh/cpu_lanes.cpp ops/hermitian_functions/cpu_lanes.cpp ops/lstsq/cpu_lanes.cpp
  ops/qr/cpu_lanes.cpp ops/svd/cpu_lanes.cpp PROPERTIES COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:-fpeel-loops>)
foreach(isa IN LISTS instruction_sets)
  add_library(shoal_${isa} OBJECT cpu/transfer.cpp ${lane_sources})
  target_link_libraries(shoal_${isa} PRIVATE shoal_settings)
  target_compile_definitions(shoal_${isa} PRIVATE SHOAL_ISA=${isa})
  # The kernels are vectors already, and -O3 only multiplies their loops.
  target_compile_options(shoal_${isa} PRIVATE ${${isa}_flags} $<$<CONFIG:Release>:-O2>)
  target_link_libraries(shoal PRIVATE $<TARGET_OBJECTS:shoal_${isa}>)
endforeach()
