# Defines shoal::fortran in a project that has Fortran enabled. That project's compiler builds it, since no other could
# read the module's files.
function(shoal_add_fortran_module headers)
  if(NOT CMAKE_Fortran_COMPILER_LOADED OR TARGET shoal_fortran)
    return()
  endif()
  set(modules ${CMAKE_CURRENT_BINARY_DIR}/shoal_fortran_modules)
  add_library(shoal_fortran STATIC EXCLUDE_FROM_ALL ${headers}/shoal/fortran/shoal.F90)
  add_library(shoal::fortran ALIAS shoal_fortran)
  set_target_properties(shoal_fortran PROPERTIES Fortran_MODULE_DIRECTORY ${modules} Fortran_FORMAT FREE
                        POSITION_INDEPENDENT_CODE ON)
  target_include_directories(shoal_fortran INTERFACE ${modules})
  target_link_libraries(shoal_fortran PUBLIC shoal::shoal)
endfunction()
