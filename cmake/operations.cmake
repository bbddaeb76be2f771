# An operation is a folder src/ops/NAME. Its bindings, tests and benchmarks are found by that name.

set(SHOAL_OPERATIONS common ${SHOAL_OPS})
if(NOT SHOAL_OPS)
  file(GLOB SHOAL_OPERATIONS CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/src/ops ${PROJECT_SOURCE_DIR}/src/ops/*)
endif()

# Sets `result` to the files that match the patterns, with @ standing for each operation.
function(shoal_glob result)
  set(patterns)
  foreach(operation IN LISTS SHOAL_OPERATIONS)
    string(REPLACE "@" ${operation} each "${ARGN}")
    list(APPEND patterns ${each})
  endforeach()
  file(GLOB files CONFIGURE_DEPENDS ${patterns})
  set(${result} ${files} PARENT_SCOPE)
endfunction()
