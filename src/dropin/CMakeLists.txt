# libshoal_cusolver. It needs cuSOLVER's header to build, and uses whichever cuSOLVER the program has loaded.

find_path(SHOAL_CUSOLVER_INCLUDE cusolverDn.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
if(NOT SHOAL_CUSOLVER_INCLUDE)
  message(WARNING "The CUDA toolkit has no cusolverDn.h, so the drop-in for cuSOLVER is not built")
  return()
endif()

shoal_glob(routines @.cpp)
add_library(shoal_cusolver SHARED finish.cu forward.cpp jacobi_settings.cpp session.cpp ${routines})
add_library(shoal::cusolver ALIAS shoal_cusolver)
target_include_directories(shoal_cusolver SYSTEM PRIVATE ${SHOAL_CUSOLVER_INCLUDE})
target_compile_options(shoal_cusolver PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra>")
target_link_libraries(shoal_cusolver PRIVATE shoal CUDA::cudart_static ${CMAKE_DL_LIBS})
target_link_options(shoal_cusolver PRIVATE LINKER:--no-undefined
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(shoal_cusolver PROPERTIES EXPORT_NAME cusolver CXX_VISIBILITY_PRESET default
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib INSTALL_RPATH $ORIGIN)

if(SKBUILD)
  install(TARGETS shoal_cusolver LIBRARY DESTINATION shoal)
else()
  include(GNUInstallDirs)
  set_target_properties(shoal_cusolver PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
  install(TARGETS shoal_cusolver EXPORT shoal)
endif()
