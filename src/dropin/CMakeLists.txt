# libshoal_cusolver and libshoal_hipsolver. They need nothing of the vendor to build, and use whichever of its libraries
# the program has loaded. The emulated back end builds both, for the tests.

foreach(operation IN ITEMS cholesky eigh eigh_generalized ldl lu qr solve_triangular svd)
  if(NOT operation IN_LIST SHOAL_OPERATIONS)
    return()
  endif()
endforeach()

add_library(shoal_dropin OBJECT entry.cpp jacobi_settings.cpp session.cpp vendor.cpp eigh.cpp lu.cpp qr.cpp svd.cpp
            triangles.cpp steps.cu)
target_link_libraries(shoal_dropin PUBLIC shoal shoal_settings shoal_gpu ${CMAKE_DL_LIBS})
shoal_gpu_sources(steps_objects ${CMAKE_CURRENT_SOURCE_DIR}/steps.cu)

if(SHOAL_BACKEND STREQUAL "cuda")
  find_file(SHOAL_CUSOLVER_HEADER cusolverDn.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
  if(SHOAL_CUSOLVER_HEADER)
    file(STRINGS ${SHOAL_CUSOLVER_HEADER} has_xsygvd REGEX "cusolverDnXsygvd")
  endif()
endif()
if(has_xsygvd OR SHOAL_BACKEND STREQUAL "emulated")
  target_compile_definitions(shoal_dropin INTERFACE SHOAL_HAS_XSYGVD)
endif()

function(add_dropin vendor source)
  set(name shoal_${vendor})
  add_library(${name} SHARED ${source} ${steps_objects})
  add_library(shoal::${vendor} ALIAS ${name})
  target_link_libraries(${name} PRIVATE shoal_dropin)
  target_link_options(${name} PRIVATE LINKER:--no-undefined
                      LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  set_target_properties(${name} PROPERTIES EXPORT_NAME ${vendor} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
                        INSTALL_RPATH $ORIGIN)
  if(SHOAL_BACKEND STREQUAL "emulated")
    return()
  elseif(NOT SKBUILD)  # a wheel cannot hold links
    set_target_properties(${name} PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
  endif()
  install(TARGETS ${name} EXPORT shoal)
endfunction()

if(NOT SHOAL_BACKEND STREQUAL "hip")
  add_dropin(cusolver nvidia.cpp)
endif()
if(NOT SHOAL_BACKEND STREQUAL "cuda")
  add_dropin(hipsolver amd.cpp)
endif()
