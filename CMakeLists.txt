cmake_minimum_required(VERSION 3.25)
project(cordon VERSION 0.1.0 LANGUAGES CXX)

option(CORDON_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

include(cmake/compiler.cmake)
include(cmake/dependencies.cmake)

# What all of the project's own code is compiled with, tests included.
add_library(cordon_options INTERFACE)
target_include_directories(cordon_options INTERFACE include src)
target_include_directories(cordon_options SYSTEM INTERFACE ${cordon_library_headers})
target_compile_options(cordon_options INTERFACE ${cordon_compile_options})
target_compile_definitions(cordon_options INTERFACE ${cordon_definitions})
target_link_options(cordon_options INTERFACE ${cordon_link_options})
if(WIN32)
  target_compile_definitions(cordon_options INTERFACE
    _WIN32_WINNT=0x0A00 NTDDI_VERSION=0x0A000006 UNICODE _UNICODE NOMINMAX WIN32_LEAN_AND_MEAN)
endif()

add_library(cordon_core STATIC)
add_library(cordon::cordon ALIAS cordon_core)
set_target_properties(cordon_core PROPERTIES
  EXPORT_NAME cordon OUTPUT_NAME cordon)
target_compile_features(cordon_core PUBLIC cxx_std_23)
target_include_directories(cordon_core PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(cordon_core PRIVATE $<BUILD_INTERFACE:cordon_options> PUBLIC ${cordon_threads})

foreach(part base policy state process proxy protocol windows hint sandbox cli serve selftest)
  add_subdirectory(src/${part})
endforeach()
if(NOT WIN32)
  add_subdirectory(src/linux)
endif()

if(CMAKE_BUILD_TYPE STREQUAL Sanitize)
  include(cmake/sanitizers.cmake)
elseif(PROJECT_IS_TOP_LEVEL)
  add_subdirectory(packaging)
endif()
if(CORDON_TESTS)
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
