if(MSVC)
  find_package(GTest CONFIG REQUIRED)
else()
  # Built from source, since Debian has no MinGW build of it.
  enable_language(C)
  set(CORDON_GOOGLETEST_DIR /usr/src/googletest CACHE PATH "GoogleTest's source folder")
  set(BUILD_GMOCK OFF)
  set(INSTALL_GTEST OFF)
  add_subdirectory(${CORDON_GOOGLETEST_DIR} googletest EXCLUDE_FROM_ALL SYSTEM)
endif()

add_library(cordon_test_options INTERFACE)
target_include_directories(cordon_test_options INTERFACE .)
target_link_libraries(cordon_test_options INTERFACE cordon_core cordon_options GTest::gtest_main)
# Tests take far longer to optimise than to run.
target_compile_options(cordon_test_options INTERFACE ${cordon_unoptimised})

add_executable(unit_tests
  $<$<BOOL:${WIN32}>:unit/file_lock_test.cpp>
  unit/hint_test.cpp
  unit/path_test.cpp
  unit/windows_launch_test.cpp)
target_link_libraries(unit_tests PRIVATE cordon_test_options)

add_subdirectory(process)

add_executable(proxy_tests proxy/proxy_test.cpp proxy/sockets.cpp)
target_link_libraries(proxy_tests PRIVATE cordon_test_options)

if(NOT WIN32)
  add_subdirectory(fuzz)
  add_subdirectory(model)
  add_subdirectory(sanitizers)
endif()

# Their Windows programs run under Wine alone.
if(NOT MSVC)
  add_subdirectory(mxc)
  add_subdirectory(runner)
  add_subdirectory(setup)
endif()
