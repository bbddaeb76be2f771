find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

shoal_glob(operation_bindings bindings/ops/@.cpp)
nanobind_add_module(_shoal NOMINSIZE NB_SUPPRESS_WARNINGS bindings/module.cpp bindings/contexts.cpp bindings/entry.cpp
                    ${operation_bindings})
target_include_directories(_shoal PRIVATE bindings)
target_link_libraries(_shoal PRIVATE shoal)

if(SKBUILD)
  # NVIDIA's own wheels put cuSOLVER in these folders.
  set_target_properties(shoal PROPERTIES INSTALL_RPATH "$ORIGIN/../nvidia/cu13/lib;$ORIGIN/../nvidia/cusolver/lib")
  set_target_properties(_shoal PROPERTIES INSTALL_RPATH "$ORIGIN")
  install(TARGETS shoal _shoal LIBRARY DESTINATION shoal)
else()
  # Makes the package importable from the build folder's python/.
  set_target_properties(_shoal PROPERTIES LIBRARY_OUTPUT_DIRECTORY shoal)
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/shoal)
  file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} shoal/*)
  foreach(module IN LISTS modules)
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${module} ${CMAKE_CURRENT_BINARY_DIR}/${module} SYMBOLIC)
  endforeach()
endif()
