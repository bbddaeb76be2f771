# One program, linked once against cuSOLVER alone and once with the drop-in first. The first records what it gets, and
# the second must get the same. They need a card, and skip themselves without one.

shoal_glob(sources @_test.cpp)
if("cholesky" IN_LIST SHOAL_OPERATIONS)
  list(APPEND sources contexts_test.cpp)
endif()
add_library(cusolver_calls OBJECT main.cpp ${sources})
target_compile_options(cusolver_calls PRIVATE -O0)
target_link_libraries(cusolver_calls PUBLIC shoal_test_support CUDA::cudart_static ${CMAKE_DL_LIBS})

add_executable(with_cusolver)
target_link_libraries(with_cusolver PRIVATE cusolver_calls CUDA::cusolver)
add_executable(with_dropin)
target_link_libraries(with_dropin PRIVATE cusolver_calls shoal::cusolver CUDA::cusolver)

add_test(NAME with_cusolver COMMAND with_cusolver record results.txt --gtest_brief=1)
add_test(NAME with_dropin_linked COMMAND with_dropin compare results.txt --gtest_brief=1)
add_test(NAME with_dropin_preloaded COMMAND with_cusolver compare results.txt --gtest_brief=1)
set_tests_properties(with_cusolver PROPERTIES FIXTURES_SETUP cusolver_results)
set_tests_properties(with_dropin_linked with_dropin_preloaded PROPERTIES FIXTURES_REQUIRED cusolver_results)
set_tests_properties(with_dropin_preloaded PROPERTIES ENVIRONMENT LD_PRELOAD=$<TARGET_FILE:shoal_cusolver>)
set_tests_properties(with_cusolver with_dropin_linked with_dropin_preloaded PROPERTIES SKIP_RETURN_CODE 77)

if(NOT SHOAL_OPS OR ("cholesky" IN_LIST SHOAL_OPS AND "svd" IN_LIST SHOAL_OPS))
  add_executable(dropin_speed speed.cpp)
  target_link_libraries(dropin_speed PRIVATE shoal::cusolver shoal CUDA::cusolver CUDA::cudart_static)
endif()
