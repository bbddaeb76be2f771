# The library, its headers, the CMake package and the pkg-config file. In a wheel, the prefix is the Python package.

include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/shoal)
install(TARGETS shoal EXPORT shoal)
install(DIRECTORY include/shoal TYPE INCLUDE)
install(EXPORT shoal NAMESPACE shoal:: FILE shoal-targets.cmake DESTINATION ${package_folder})
configure_package_config_file(cmake/shoal-config.cmake.in shoal-config.cmake INSTALL_DESTINATION ${package_folder}
                              PATH_VARS CMAKE_INSTALL_INCLUDEDIR NO_SET_AND_CHECK_MACRO NO_CHECK_REQUIRED_COMPONENTS_MACRO)
write_basic_package_version_file(shoal-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/shoal-config.cmake ${PROJECT_BINARY_DIR}/shoal-config-version.cmake
        cmake/fortran.cmake DESTINATION ${package_folder})

file(RELATIVE_PATH include_from_pkgconfig ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
if(SKBUILD)  # the loader does not search a Python package
  set(search_path " -Wl,-rpath,\${libdir}")
endif()
configure_file(cmake/shoal.pc.in shoal.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/shoal.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(SKBUILD)
  # NVIDIA's own wheels put cuSOLVER and cuBLAS in these folders.
  set(nvidia $ORIGIN/../../nvidia)
  set_target_properties(shoal PROPERTIES INSTALL_RPATH "$ORIGIN/openmp;${nvidia}/cu13/lib;${nvidia}/cusolver/lib;${nvidia}/cublas/lib")
  # With RPATH instead of RUNPATH the loader searches the interpreter's path too. That is where conda keeps the libstdc++
  # and libgomp that its packages need, and only one copy of each can be loaded.
  target_link_options(shoal PRIVATE LINKER:--disable-new-dtags)
  # python/shoal/_native.py pairs a CUDA wheel with the module by this.
  file(WRITE ${PROJECT_BINARY_DIR}/VERSION "${PROJECT_VERSION}\n")
  install(FILES ${PROJECT_BINARY_DIR}/VERSION DESTINATION .)
  if(SHOAL_BUNDLED_OPENMP)
    file(REAL_PATH ${SHOAL_BUNDLED_OPENMP} openmp)
    # Not beside the library, where it would replace the OpenMP of a program that has that folder on its path.
    install(PROGRAMS ${openmp} DESTINATION ${CMAKE_INSTALL_LIBDIR}/openmp RENAME libgomp.so.1)
  endif()
endif()
