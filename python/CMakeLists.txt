find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)

shoal_glob(operation_bindings bindings/ops/@.cpp)
file(GLOB patch_bindings CONFIGURE_DEPENDS bindings/patch/*.cpp)
nanobind_add_module(_shoal NOMINSIZE NB_SUPPRESS_WARNINGS bindings/module.cpp bindings/arrays.cpp bindings/call.cpp
                    bindings/contexts.cpp bindings/entry.cpp bindings/interpreter.cpp bindings/memory.cpp
                    bindings/shortcut.cpp bindings/xla.cpp ${operation_bindings})
target_sources(_shoal PRIVATE ${patch_bindings})
target_include_directories(_shoal PRIVATE bindings)
target_link_libraries(_shoal PRIVATE shoal OpenMP::OpenMP_CXX ${CMAKE_DL_LIBS})

# JAX's foreign function interface is three headers in jaxlib, which is neither imported nor linked.
execute_process(COMMAND ${Python_EXECUTABLE} -c "import importlib.util as u; print(u.find_spec('jaxlib').origin)"
                OUTPUT_VARIABLE jaxlib_origin OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
cmake_path(GET jaxlib_origin PARENT_PATH jaxlib_folder)
find_path(SHOAL_XLA_INCLUDE_DIR xla/ffi/api/ffi.h HINTS "${jaxlib_folder}/include" ENV SHOAL_XLA_INCLUDE_DIR
          DOC "jaxlib's include folder")
if(SHOAL_XLA_INCLUDE_DIR)
  target_include_directories(_shoal SYSTEM PRIVATE ${SHOAL_XLA_INCLUDE_DIR})
  set_source_files_properties(bindings/xla.cpp PROPERTIES COMPILE_DEFINITIONS SHOAL_XLA)
else()
  message(STATUS "jaxlib was not found: the Python module will refuse JAX arrays")
endif()

if(SKBUILD)
  # NVIDIA's own wheels put cuSOLVER and cuBLAS in these folders.
  set_target_properties(shoal PROPERTIES INSTALL_RPATH "$ORIGIN/../nvidia/cu13/lib;$ORIGIN/../nvidia/cusolver/lib;$ORIGIN/../nvidia/cublas/lib")
  set_target_properties(_shoal PROPERTIES INSTALL_RPATH "$ORIGIN")
  # With RPATH instead of RUNPATH the loader searches the interpreter's path too. That is where conda keeps the libstdc++
  # and libgomp that its packages need, and only one copy of each can be loaded.
  set_property(TARGET shoal _shoal APPEND PROPERTY LINK_OPTIONS LINKER:--disable-new-dtags)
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
