# One program makes every call with and without the drop-in. It is run once linked with the drop-in, which then serves
# all that it can, and once with it preloaded, when it serves what it does faster. A CUDA build needs a card for that, and
# skips it without one. In the emulated build a stand-in has the place of the vendors' libraries.

if(SHOAL_BACKEND STREQUAL "emulated")
  add_library(vendor_stand_in OBJECT stand_in.cpp)
  target_link_libraries(vendor_stand_in PRIVATE shoal_settings)
  target_compile_options(vendor_stand_in PRIVATE -O0)
  foreach(file IN ITEMS cusolver.so.11 cublas.so.12 hipsolver.so.0)
    string(REGEX MATCH "[a-z]+" vendor ${file})
    add_library(${vendor}_behind_dropin SHARED $<TARGET_OBJECTS:vendor_stand_in>)
    set_target_properties(${vendor}_behind_dropin PROPERTIES OUTPUT_NAME ${file} SUFFIX "")
    list(APPEND vendors ${vendor}_behind_dropin)
    set(${vendor}_file $<TARGET_FILE:${vendor}_behind_dropin>)
  endforeach()
  set(dropins shoal_cusolver shoal_hipsolver)
elseif(TARGET CUDA::cusolver)
  set(vendors CUDA::cusolver CUDA::cublas)
  set(cusolver_file $<TARGET_FILE:CUDA::cusolver>)
  set(cublas_file $<TARGET_FILE:CUDA::cublas>)
  set(hipsolver_file none)
  set(dropins shoal_cusolver)
else()
  return()
endif()

add_library(dropin_trials STATIC problems.cpp program.cpp routines.cpp trial.cpp)
target_link_libraries(dropin_trials PUBLIC shoal_test_support ${CMAKE_DL_LIBS})
target_compile_definitions(dropin_trials PRIVATE SHOAL_CUSOLVER_FILE="${cusolver_file}"
                           SHOAL_CUBLAS_FILE="${cublas_file}" SHOAL_HIPSOLVER_FILE="${hipsolver_file}")
add_library(dropin_tests OBJECT differential_test.cpp settings_test.cpp)
target_link_libraries(dropin_tests PUBLIC dropin_trials)
target_compile_options(dropin_tests PRIVATE -O0)

# The programs look the routines up by name, so the linker must be told to keep the libraries.
add_executable(dropin_linked)
target_link_libraries(dropin_linked PRIVATE dropin_tests -Wl,--no-as-needed ${dropins} ${vendors})
add_executable(dropin_preloaded)
target_link_libraries(dropin_preloaded PRIVATE dropin_tests)
add_dependencies(dropin_preloaded dropin_linked)

add_test(NAME dropin_linked COMMAND dropin_linked --gtest_brief=1)
add_test(NAME dropin_preloaded COMMAND dropin_preloaded --gtest_brief=1)
list(TRANSFORM dropins REPLACE ".+" "$<TARGET_FILE:\\0>" OUTPUT_VARIABLE files)
list(JOIN files : preloaded)
set_tests_properties(dropin_linked PROPERTIES SKIP_RETURN_CODE 77
                     ENVIRONMENT "SHOAL_CUSOLVER_SERVE=always;SHOAL_HIPSOLVER_SERVE=always")
set_tests_properties(dropin_preloaded PROPERTIES SKIP_RETURN_CODE 77 ENVIRONMENT LD_PRELOAD=${preloaded})

if(SHOAL_BACKEND STREQUAL "emulated")
  target_compile_options(dropin_trials PRIVATE -O0)
else()
  target_sources(dropin_tests PRIVATE cuda_test.cpp)
  target_link_libraries(dropin_tests PUBLIC CUDA::cudart_static)
  add_executable(dropin_speed speed.cpp)
  target_link_libraries(dropin_speed PRIVATE dropin_trials -Wl,--no-as-needed ${dropins} ${vendors})
endif()
