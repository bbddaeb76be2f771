find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)

shoal_glob(operation_bindings bindings/ops/@.cpp)
file(GLOB bindings CONFIGURE_DEPENDS bindings/*.cpp bindings/patch/*.cpp)
if(SHOAL_STABLE_ABI)
  # Linked into the module, nanobind reaches the stable ABI only from Python 3.12.
  set(stable_abi BACKEND_MODULE nanobind_backend STABLE_ABI_VERSION 3.11)
endif()
nanobind_add_module(_shoal NOMINSIZE NB_SUPPRESS_WARNINGS ${bindings} ${operation_bindings} ${stable_abi})
target_include_directories(_shoal PRIVATE bindings)
target_link_libraries(_shoal PRIVATE shoal OpenMP::OpenMP_CXX ${CMAKE_DL_LIBS})

if(SKBUILD)
  set_target_properties(_shoal PROPERTIES INSTALL_RPATH "$ORIGIN/lib;$ORIGIN/lib/openmp")
  target_link_options(_shoal PRIVATE LINKER:--disable-new-dtags)  # see cmake/install.cmake
  install(TARGETS _shoal LIBRARY DESTINATION .)
else()
  # Makes the package importable from the build folder's python/.
  set_target_properties(_shoal PROPERTIES LIBRARY_OUTPUT_DIRECTORY shoal)
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/shoal)
  file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} shoal/*)
  foreach(module IN LISTS modules)
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${module} ${CMAKE_CURRENT_BINARY_DIR}/${module} SYMBOLIC)
  endforeach()
endif()
