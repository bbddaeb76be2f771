include(FetchContent)
FetchContent_Declare(googletest URL https://github.com/google/googletest/archive/refs/tags/v1.15.2.tar.gz
                     DOWNLOAD_EXTRACT_TIMESTAMP ON FIND_PACKAGE_ARGS NAMES GTest)
set(INSTALL_GTEST OFF)
FetchContent_MakeAvailable(googletest)

file(GLOB support_sources CONFIGURE_DEPENDS cpp/support/*.cpp)
add_library(shoal_test_support STATIC ${support_sources})
target_include_directories(shoal_test_support PUBLIC cpp)
target_link_libraries(shoal_test_support PUBLIC shoal GTest::gtest)
target_compile_options(shoal_test_support PUBLIC -Wall -Wextra -Wno-missing-field-initializers)

# One program for each file. Their own code only arranges the checks, so it is not worth optimizing.
shoal_glob(test_sources cpp/ops/@_test.cpp)
if(NOT SHOAL_OPS)
  file(GLOB general_tests CONFIGURE_DEPENDS cpp/*_test.cpp)
endif()
foreach(source IN LISTS test_sources general_tests)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_compile_options(${name} PRIVATE -O0)
  target_link_libraries(${name} PRIVATE shoal_test_support GTest::gtest_main)
  add_test(NAME ${name} COMMAND ${name} --gtest_brief=1)
endforeach()
